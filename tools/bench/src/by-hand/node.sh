#!/bin/bash
# One node's part in building the cluster by hand. Every node runs it at once, and waits only for what it needs.
# Its files are in place already. The first server writes the ACLs, and ends when the whole cluster is healthy.
set -euo pipefail
part=$1 consul_token=$2 nomad_token=$3
shift 3
servers=("$@")

exec 7<> <(:)
# Calls an agent until the answer holds a text so many times. Servers have one certificate, which names localhost.
await() {
  local text=$1 count=$2 answer rest deadline=$((SECONDS + 120))
  shift 2
  while ((SECONDS < deadline)); do
    if answer=$(curl -sS --fail-with-body --max-time 10 --cacert /etc/hand/ca.pem "$@" 2>&1); then
      rest=${answer//"$text"/}
      if ((${#answer} - ${#rest} >= count * ${#text})); then return; fi
    fi
    read -rt 0.1 -u 7 || true
  done
  echo "Gave up on ${*: -1}: $answer" >&2
  exit 1
}
consul=(-H "X-Consul-Token: $consul_token")
nomad=(-H "X-Nomad-Token: $nomad_token")
start() { systemd-run --quiet --unit="$1" "$(command -v "$1")" agent "$2"; }

start consul -config-dir=/etc/consul.d
if [[ $part == client ]]; then
  systemctl start docker
  # A Nomad client that starts before Consul takes its token, or before the servers have a key, backs off for long.
  await '"Config"' 1 "${consul[@]}" https://localhost:8501/v1/agent/self
  await '"kid"' 1 --connect-to "::${servers[0]}:" https://localhost:4646/.well-known/jwks.json
fi
start nomad -config=/etc/nomad.d
systemctl restart systemd-resolved
[[ $part == first ]] || exit 0

# Consul 1.8's servers leave their legacy ACL mode one by one, so this takes whichever is first.
until
  for server in "${servers[@]}"; do
    tokens=$(curl -s --cacert /etc/hand/ca.pem "${consul[@]}" --connect-to "::$server:" https://localhost:8501/v1/acl/tokens) || true
    if [[ $tokens == *-000000000002* ]]; then break; fi
  done
  [[ $tokens == *-000000000002* ]] || ((SECONDS > 120))
do read -rt 0.1 -u 7 || true; done

write() {
  local calls=() file kind
  for file; do
    kind=${file##*.}
    calls+=(--next -sS --fail-with-body --cacert /etc/hand/ca.pem "${consul[@]}" --connect-to "::$server:")
    calls+=(-X PUT --data-binary "@$file" "https://localhost:8501/v1/acl/$kind")
  done
  curl --fail-early "${calls[@]:1}" >/run/hand-acls || { tail -c 500 /run/hand-acls >&2 && exit 1; }
}
write /etc/hand/acl/*.policy /etc/hand/acl/*.role /etc/hand/acl/*.token
await '"SecretID"' 1 -d "{\"BootstrapSecret\":\"$nomad_token\"}" https://localhost:4646/v1/acl/bootstrap
await '"kid"' 1 https://localhost:4646/.well-known/jwks.json
write /etc/hand/acl/*.auth-method /etc/hand/acl/*.binding-rule

await '"Voter":true' 3 "${consul[@]}" https://localhost:8501/v1/operator/autopilot/health
await '"serfHealth"' 4 "${consul[@]}" https://localhost:8501/v1/health/state/passing
await '"Voter":true' 3 "${nomad[@]}" https://localhost:4646/v1/operator/autopilot/health
await '"Status":"ready"' 1 "${nomad[@]}" https://localhost:4646/v1/nodes
