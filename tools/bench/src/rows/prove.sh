#!/bin/bash
# Runs on a server once the clock has stopped, with the example job as its input, to show that a cluster is the real
# thing: it denies a caller with no token, and the job's service passes its check through workload identity.
set -euo pipefail
export NOMAD_CACERT=$1 NOMAD_TOKEN=$3 NOMAD_ADDR=https://127.0.0.1:4646
consul_token=$2
call() { curl -sS --cacert "$NOMAD_CACERT" "$@"; }

[[ $(call -o /dev/null -w '%{http_code}' "$NOMAD_ADDR/v1/jobs") == 403 ]]
[[ $(call -o /dev/null -w '%{http_code}' -X PUT https://127.0.0.1:8501/v1/kv/proof) == 403 ]]
nomad job run -detach -
until [[ $(call -H "X-Consul-Token: $consul_token" 'https://127.0.0.1:8501/v1/health/service/hello?passing') == *Port* ]]; do
  if ((SECONDS > 90)); then
    nomad job status hello >&2
    exit 1
  fi
  sleep 0.3
done
