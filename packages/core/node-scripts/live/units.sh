# shellcheck shell=bash
# The units of a live node. It needs user-data/services.sh.

# A unit that its package has enabled runs on a new node too, whatever the cluster file lists.
is_enabled_by_package() {
  if has_apt; then
    [[ -n $(find /var/lib/systemd/deb-systemd-helper-enabled -name "$1" 2>/dev/null) ]]
  else
    [[ $(systemctl show --value -p UnitFilePreset -- "$1") == enabled && ! -e /etc/systemd/system/$1 ]]
  fi
}

stop_units() {
  local unit
  for unit in "$@"; do
    if [[ $(systemctl show --value -p LoadState -- "$unit") == not-found ]] || is_enabled_by_package "$unit"; then continue; fi
    systemctl disable --now -- "$unit"
    systemctl reset-failed -- "$unit" 2>/dev/null || true
  done
}

reload_units() { systemctl daemon-reload; }

enable_units() { systemctl enable -- "$@"; }

restart_units() {
  local unit
  for unit in "$@"; do
    # A unit that an earlier change has crashed may have hit systemd's limit on starts.
    systemctl reset-failed -- "$unit" 2>/dev/null || true
    systemctl restart -- "$unit" || explain_service '' "$unit" >&2
  done
  # systemd calls a simple service started before its program has had the time to fail.
  sleep 2
  for unit in "$@"; do await_service '' "$unit" >&2; done
}

restart_remaining_units() {
  local unit
  for unit in "$@"; do
    if [[ $(systemctl show --value -p LoadState -- "$unit") == loaded ]]; then restart_units "$unit"; fi
  done
}
