# shellcheck shell=bash
# The user's commands. Each has a process of its own, so that a failure can be named and a reboot resumed. As under
# plain cloud-init, the working directory and the variables carry over from one command of a list to the next.

# run_command STATE shell TEXT, or run_command STATE program WORD...
run_command() {
  local state=$1 kind=$2
  shift 2
  if [ "$kind" = shell ] && [[ $1 == '#!'* ]]; then
    printf '%s' "$1" >"$state.script"
    chmod 700 "$state.script"
    kind=program
    set -- "$state.script"
  fi
  [ -e "$state" ] || install -m 600 /dev/null "$state"
  # shellcheck disable=SC2016
  local restore='. "$1"; cd "${drover_directory:-/}"' save='export drover_directory="$PWD"; export -p >"$drover_state"'
  if [ "$kind" = program ]; then
    /bin/sh -ec "$restore; shift; \"\$@\"" sh "$state" "$@"
  else
    /bin/sh -ec "drover_state=\$1; $restore; trap '$save' EXIT; set -a; eval \"shift 2; \$2\"" sh "$state" "$1"
  fi
}

# listed LIST NUMBER KIND WORD...
listed() {
  # The command before this one may have asked for a reboot.
  shutting_down && exit 75
  once "$1-$2" "${*:4}" run_command "$BOOT/shell-$1" "${@:3}"
}

runcmd() { listed runcmd "$@"; }
endcmd() { listed endcmd "$@"; }
bootcmd() { attempt "${*:3}" run_command "$BOOT/shell-bootcmd" "${@:2}"; }
