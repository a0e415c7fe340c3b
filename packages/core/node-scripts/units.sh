#!/bin/bash
# systemd units and other programs.
# shellcheck disable=SC2153 # The names in capitals are set in task.sh.

# Reloading is slow, so a change to a unit file only empties a marker, and this is called before the change matters.
reload_systemd() {
  [[ -s $RUN/systemd-changed || ! -e $RUN/systemd-changed ]] && return
  systemctl daemon-reload && echo reloaded >"$RUN/systemd-changed"
}

fail_unit() {
  journalctl --quiet --no-pager --lines=40 --unit="$1" || true
  # Otherwise systemd's limit on starts could refuse the next attempt.
  systemctl reset-failed -- "$1" 2>/dev/null || true
  fail "$2" "$3"
}

# With --root, enabling only makes links, and neither reloads systemd nor leaves it asking for a reload.
do_unit() {
  local unit=$1 state=$2 pending=$STATE/pending/$1 verb=start status=0 link enabled=
  reload_systemd
  for link in /etc/systemd/system/*.wants/"$unit"; do
    if [[ -L $link ]]; then enabled=yes; fi
  done
  if [[ $state == stopped ]]; then
    # 5 means that there is no such unit.
    systemctl stop -- "$unit" || status=$?
    if ((status == 5)); then return; fi
    ((status == 0)) || fail_unit "$unit" UNIT_FAILED "$unit did not stop."
    systemctl disable --quiet --root=/ -- "$unit"
    return
  fi
  if [[ $state != running-anew && -z $enabled ]]; then
    systemctl enable --quiet --root=/ -- "$unit" || fail UNIT_FAILED "$unit could not be enabled."
  fi
  if [[ $state != started || -e $pending.restart ]]; then
    verb=restart
  elif [[ -e $pending.reload ]]; then
    verb=reload-or-restart
  fi
  timeout 300 systemctl "$verb" -- "$unit" || fail_unit "$unit" UNIT_FAILED "$unit did not start."
  if [[ $verb != start ]]; then rm -f -- "$pending.restart" "$pending.reload"; fi
}

do_logs() {
  local lines=$1
  shift
  journalctl --quiet --no-pager --lines="$lines" "${@/#/--unit=}" >"$WORK/output" || true
  slurp "$WORK/output"
  OUTPUT=$TEXT
}

# A name may be that of one of this script's arrays, which cannot be exported.
export_afresh() {
  unset -v "${@%%=*}"
  export "${@?}"
}

do_exec() {
  local seconds=$1 may_fail=$2 input=$3 environment=("${@:5:$4}") argv=("${@:5+$4}")
  reload_systemd
  printf %s "$input" >"$WORK/input"
  (
    set -- "$(command -v timeout)" -k 5 "$seconds" "${argv[@]}"
    export_afresh LC_ALL=C.UTF-8 "${environment[@]}"
    exec "$@"
  ) <"$WORK/input" >"$WORK/output" 3>&- 4>&- 7>&- 8>&- 9>&- || STATUS=$?
  slurp "$WORK/output"
  OUTPUT=$TEXT
  if ((STATUS == 0)); then return; fi
  if [[ -n $may_fail ]]; then
    slurp "$WORK/log"
    OUTPUT+=$TEXT
    return
  fi
  [[ -s $WORK/log ]] || printf %s "$OUTPUT"
  ((STATUS != 124)) || fail COMMAND_TIMED_OUT "${argv[0]} did not end within $seconds s."
  fail COMMAND_FAILED "${argv[0]} ended with status $STATUS."
}
