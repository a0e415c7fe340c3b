# shellcheck shell=bash
# Tests whether updates wait for a reboot. Ubuntu leaves a marker, Amazon Linux has a command, and Debian has neither.
needs_reboot() {
  local status=0
  [[ ! -e /run/reboot-required ]] || return 0
  if command -v needs-restarting >/dev/null; then
    timeout 10 needs-restarting -r >/dev/null 2>&1 || status=$?
    ((status == 1))
  else
    [[ -n $(find /boot -maxdepth 1 -name 'vmlinuz-*' -newerct "@$(sed -n 's/^btime //p' /proc/stat)" 2>/dev/null) ]]
  fi
}
