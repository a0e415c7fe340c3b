# shellcheck shell=bash
# Updates a node's packages. It needs packages.sh and reboot-needed.sh.

# Amazon Linux is locked to the release of its image, which never gets an update.
dnf_latest() { if grep -qx 'ID="\?amzn"\?' /etc/os-release; then dnf --releasever=latest "$@"; else dnf "$@"; fi; }

# Prints `due` if the node has updates, or waits for a reboot.
survey() {
  local status=0 simulated
  if has_apt; then
    refresh_lists
    simulated=$(apt-get -s --with-new-pkgs upgrade)
    [[ $simulated != *$'\nInst '* && -z $(dpkg --audit) ]] || status=100
  else
    dnf_latest -q --refresh check-update >/dev/null || status=$?
  fi
  ((status == 0 || status == 100)) || return "$status"
  if ((status == 100)) || needs_reboot; then echo due; fi
}

boot_id() { cat /proc/sys/kernel/random/boot_id; }

# Prints the id of this boot if another is needed. New packages may come, as a kernel does, but none is removed.
upgrade() {
  if has_apt; then
    refresh_lists
    finish_interrupted
    apt_get --with-new-pkgs upgrade
  else
    dnf_latest -qy upgrade
  fi >&2
  if needs_reboot; then boot_id; fi
}

# Prints `up` once the boot with this id is over and the next has finished. The delay lets the reply get out.
reboot_from() {
  if [[ $(boot_id) != "$1" ]]; then
    timeout 120 systemctl is-system-running --wait >/dev/null || true
    echo up
  else
    systemd-run --quiet --unit=drover-reboot --on-active=2 --timer-property=AccuracySec=100ms systemctl reboot ||
      systemctl is-active --quiet drover-reboot.timer drover-reboot.service || [[ $(systemctl is-system-running) == stopping ]]
  fi
}
