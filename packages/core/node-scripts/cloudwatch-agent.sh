#!/bin/bash
# Installs AWS's CloudWatch agent, and adds or removes one file of its settings. Settings of the user's own stay.
set -euo pipefail

AGENT=/opt/aws/amazon-cloudwatch-agent
UNIT=amazon-cloudwatch-agent.service

# install VERSION DEB_URL DEB_SHA256 RPM_URL RPM_SHA256
install_agent() {
  local version=$1 url=$2 sha256=$3 sum
  local command=(apt-get -qy -o DPkg::Lock::Timeout=300 -o Dpkg::Options::=--force-confold install)
  # The image or the user may have brought the same release, or a later one.
  if [[ -s $AGENT/bin/CWAGENT_VERSION && -e /etc/systemd/system/$UNIT ]] &&
    printf '%s\n' "$version" "$(<"$AGENT/bin/CWAGENT_VERSION")" | sort --version-sort --check=quiet; then return; fi
  if ! command -v apt-get >/dev/null; then url=$4 sha256=$5 command=(dnf -qy --disablerepo='*' install); fi
  PACKAGE=/var/cache/drover-${url##*/}
  trap 'rm -f "$PACKAGE"' EXIT
  curl -q --globoff --fail --silent --show-error --location --retry 4 --retry-connrefused --connect-timeout 10 \
    --speed-limit 1000 --speed-time 60 --output "$PACKAGE" --url "$url"
  sum=$(openssl dgst -sha256 -r "$PACKAGE")
  if [[ ${sum%% *} != "$sha256" ]]; then
    echo "$url has the SHA-256 ${sum%% *}, but the signed package has $sha256. It was not installed." >&2
    exit 1
  fi
  DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 "${command[@]}" "$PACKAGE"
}

# The agent's own remove-config would start it with its default settings, which send metrics.
remove_settings() {
  rm -f "$AGENT/etc/amazon-cloudwatch-agent.d/file_${1##*/}"
  if [[ -e $AGENT/etc/amazon-cloudwatch-agent.json ]] || compgen -G "$AGENT/etc/amazon-cloudwatch-agent.d/*" >/dev/null; then
    systemctl try-restart "$UNIT"
  elif [[ -e /etc/systemd/system/$UNIT ]]; then
    systemctl disable --quiet --now "$UNIT"
  fi
}

case $1 in
install) install_agent "${@:2}" ;;
configure) "$AGENT/bin/amazon-cloudwatch-agent-ctl" -a append-config -m ec2 -c "file:$2" ;;
remove) remove_settings "$2" ;;
*) exit 2 ;;
esac
