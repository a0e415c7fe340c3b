# shellcheck shell=bash
# A package or the image may have started a unit before the files that name it were in place.
restart_running() {
  # Inside cloud-init, nothing can wait for a unit that starts after it.
  local how=()
  [ -e /run/cloud-init/result.json ] || how=(--no-block)
  systemctl daemon-reload
  systemctl try-restart "${how[@]}" "$1"
}

restart_unit() { once "restart-$1" "restart $1" restart_running "$1"; }
