# shellcheck shell=bash

# The cloud-init of Amazon Linux knows only Debian's marker file, and so never reboots.
reboot_if_required() {
  [ ! -e "$BOOT/rebooted" ] && [ ! -e "$BOOT/reached-packages" ] && command -v needs-restarting >/dev/null || return 0
  needs-restarting -r && return
  : >"$BOOT/rebooted"
  systemctl --no-block reboot
  exit 75
}
