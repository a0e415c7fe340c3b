# shellcheck shell=bash
# Debian's images come without the SSM agent.

install_agent() {
  local region domain=amazonaws.com package=$RUN/amazon-ssm-agent.deb
  region=$(cloud-init query region)
  if [[ ! $region =~ ^[a-z]+(-[a-z]+)+-[0-9]+$ ]]; then
    echo 'drover: cloud-init knows no AWS region, so there is no SSM agent to download' >&2
    return 0
  fi
  [[ $region != cn-* ]] || domain=amazonaws.com.cn
  curl -fsS --connect-timeout 10 --max-time 300 -o "$package" \
    "https://s3.$region.$domain/amazon-ssm-$region/latest/debian_$(dpkg --print-architecture)/amazon-ssm-agent.deb" &&
    dpkg -i "$package" && systemctl enable --now amazon-ssm-agent && rm "$package"
}

# Without the agent nobody could be told of a failure, so the only useful thing is to keep trying.
install_agent_or_retry() {
  install_agent || systemd-run --no-block --unit drover-ssm-agent-retry -p Restart=on-failure -p RestartSec=15 "$SELF" install_agent
}

# The package starts the agent, which waits for the network, which waits for this boothook: so a unit does it later,
# but before cloud-init's packages take dpkg's lock.
schedule_agent() {
  grep -qx ID=debian /etc/os-release && ! systemctl -q is-enabled amazon-ssm-agent 2>/dev/null || return 0
  systemd-run --no-block --unit drover-ssm-agent -p Type=oneshot -p Wants=network-online.target \
    -p After=network-online.target -p Before=cloud-final.service "$SELF" install_agent_or_retry
}
