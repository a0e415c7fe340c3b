#!/bin/bash
# Runs the job whose text is $1 on this node's cluster, and calls its service once Consul says that it is healthy.
# Needs NOMAD_TOKEN and CONSUL_HTTP_TOKEN.
set -euo pipefail
set -a
# shellcheck source=/dev/null
. /etc/drover/node.env
set +a

nomad job run -detach - <<<"$1"

healthy_address() {
  curl -fsS --cacert "$CONSUL_CACERT" -H @<(echo "X-Consul-Token: $CONSUL_HTTP_TOKEN") \
    "$CONSUL_HTTP_ADDR/v1/health/service/hello?passing" |
    python3 -c 'import json, sys; print("{Address}:{Port}".format(**json.load(sys.stdin)[0]["Service"]))' 2>/dev/null
}

until address=$(healthy_address); do
  if ((SECONDS > 120)); then
    echo 'The service "hello" did not pass its Consul check within two minutes.' >&2
    nomad job status hello >&2
    exit 1
  fi
  sleep 0.3
done

echo "The service \"hello\" passes its Consul check. http://$address/ answers:"
curl -fsS --max-time 10 "http://$address/"
