# shellcheck shell=bash
# The proxy and the trusted CAs, in place before the SSM agent starts and before any download.

install_certificates() {
  local directory=/usr/local/share/ca-certificates update=update-ca-certificates number=0 certificate
  if [ -d /etc/pki/ca-trust/source/anchors ]; then directory=/etc/pki/ca-trust/source/anchors update=update-ca-trust; fi
  mkdir -p "$directory"
  for certificate; do
    number=$((number + 1))
    printf '%s\n' "$certificate" >"$directory/drover-$number.crt"
  done
  "$update"
}

trust_certificates() { once certificates 'trust network.trustedCas' install_certificates "$@"; }

# Prints DIRECT for a URL that NO_PROXY covers. apt calls it, as its own settings know no domains or blocks.
apt_route() {
  local host=${1#*://} entry entries
  host=${host%%/*}
  host=${host##*@}
  IFS=, read -ra entries <<<"$2"
  for entry in "${entries[@]}"; do
    if [[ $entry == '*' || .${host%:*} == *".${entry#.}" || $host == "$entry" ]] || in_block "${host%:*}" "$entry"; then
      echo DIRECT
      return
    fi
  done
  echo "$3"
}

in_block() {
  local address='([0-9]+)\.([0-9]+)\.([0-9]+)\.([0-9]+)' n
  [[ "$1 $2" =~ ^$address\ $address/([0-9]+)$ ]] || return 1
  n=("${BASH_REMATCH[@]}")
  ((((n[1] ^ n[5]) << 24 | (n[2] ^ n[6]) << 16 | (n[3] ^ n[7]) << 8 | (n[4] ^ n[8])) >> (32 - n[9]) == 0))
}

proxy_packages() {
  local route=/etc/apt/drover-proxy
  if [ -d /etc/apt/apt.conf.d ]; then
    { echo '#!/bin/bash' && declare -f apt_route in_block && printf 'apt_route "$%s" %q %q\n' 1 "$2" "$1"; } >"$route"
    chmod 755 "$route"
    printf 'Acquire::%s::Proxy-Auto-Detect "%s";\n' http "$route" https "$route" >/etc/apt/apt.conf.d/90drover-proxy
  fi
  if [ -e /etc/dnf/dnf.conf ]; then sed -i -e '/^proxy *=/d' -e "/^\[main\]/a proxy=$1" /etc/dnf/dnf.conf; fi
}

write_proxy() {
  local unit units=(amazon-ssm-agent snap.amazon-ssm-agent.amazon-ssm-agent snapd docker)
  mkdir -p "${PROXY_ENV%/*}"
  printf "%s='%s'\n" http_proxy "$1" https_proxy "$1" no_proxy "$2" HTTP_PROXY "$1" HTTPS_PROXY "$1" NO_PROXY "$2" >"$PROXY_ENV"
  proxy_packages "$@"
  for unit in "${units[@]}"; do
    mkdir -p "/etc/systemd/system/$unit.service.d"
    printf '[Service]\nEnvironmentFile=%s\n' "$PROXY_ENV" >"/etc/systemd/system/$unit.service.d/drover-proxy.conf"
  done
  systemctl daemon-reload
  for unit in "${units[@]}"; do
    if systemctl -q is-active "$unit.service"; then systemctl --no-block restart "$unit.service"; fi
  done
}

# use_proxy URL NO_PROXY
use_proxy() { once proxy 'use network.proxy' write_proxy "$@"; }
