#!/bin/bash
# Runs a task's actions in order and gathers the reply. An SSM document is this file, the files of its actions, and
# enroll.sh or sealed.sh. docs/internals/node-protocol.md describes the formats. Builtins are used wherever they will do: starting
# processes is most of what a task costs.

set -Eeuo pipefail
shopt -s nullglob
umask 022
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin HOME=/root LC_ALL=C

STATE=/var/lib/drover
RUN=/run/drover
# In memory and for root alone: secrets pass through it.
WORK=$RUN/tasks/$$.$RANDOM
INSTANCE=${AWS_SSM_INSTANCE_ID:?the SSM agent did not say which instance this is}
ACTION='' LOCKED='' NEXT=0

load_proxy() {
  [[ -r /etc/drover/proxy.env ]] || return 0
  set -a
  # shellcheck source=/dev/null
  . /etc/drover/proxy.env
  set +a
}

# Sets TEXT to a file's content without its NUL bytes, or to nothing if there is no such file.
slurp() {
  local parts=() IFS=
  if [[ -f $1 ]]; then mapfile -d '' parts <"$1"; fi
  TEXT="${parts[*]}"
}

# Descriptor 7 never has anything to read.
pause() { read -rt "$1" -u 7 || true; }

has() { command -v "$1" >/dev/null; }

# Ends the task with an error code and a message. What the action has printed becomes the log.
fail() {
  slurp "$WORK/log"
  if ((${#TEXT} > 4000)); then TEXT=${TEXT: -4000}; fi
  printf '%s\0' failed "$1" "$2" "$TEXT" >>"$WORK/reply"
  finish 1
}

finish() {
  trap - ERR
  exec >&3 2>&4
  local line
  line="drover-reply:$(pack_reply):end"
  printf '%s\n' "$line"
  printf '%s %s\n' "$1" "$line" >>"$RECEIPT"
  exit "$1"
}

on_error() {
  if ((BASH_SUBSHELL == 0)); then fail ACTION_FAILED "The action $ACTION failed: ${1%% *} ended with status $2."; fi
}

# Changes to the node take turns. Waiting does not hold the lock, since another task may be what it waits for.
take_turn() {
  case $1 in
    await-stage | http | logs | find-disk)
      exec 9>&-
      LOCKED=
      ;;
    *)
      if [[ -z $LOCKED ]]; then
        exec 9>"$RUN/tasks/lock"
        flock 9
        LOCKED=yes
      fi
      ;;
  esac
  local now
  printf -v now '%(%s)T' -1
  ((now < EXPIRES)) || fail TASK_EXPIRED "The task is $((now - EXPIRES)) s past its deadline by the node's clock."
}

# Sets TASK to this node's entry in a list of `instance:base64`, or to the one for all.
pick_task() {
  local entry
  for entry in $1; do
    if [[ $entry == "$INSTANCE":* || $entry == all:* ]]; then TASK=${entry#*:}; fi
  done
  : "${TASK:?the command has no task for $INSTANCE}"
  [[ -d $RUN/tasks && -d $STATE/pending ]] || mkdir -p "$RUN/tasks" "$STATE/pending"
  mkdir -m 0700 "$WORK"
  trap 'rm -rf "$WORK" "$STATE/download.$$" "${STALE[@]}"' EXIT
  cd /
  exec </dev/null 3>&1 4>&2 7<> <(:)
  load_proxy
}

# Reads the task in $WORK/task. SendCommand may deliver one twice: the second waits and repeats the first's reply.
begin_task() {
  mapfile -d '' FIELDS <"$WORK/task"
  if [[ ${FIELDS[0]} != drover-task-1 ]]; then
    echo "This document does not read the format ${FIELDS[0]}." >&2
    exit 2
  fi
  local id=${FIELDS[1]} now receipt status line
  EXPIRES=${FIELDS[2]}
  RECEIPT=$RUN/tasks/$EXPIRES-$id.receipt
  printf -v now '%(%s)T' -1
  for receipt in "$RUN"/tasks/*.receipt; do
    line=${receipt##*/}
    if ((${line%%-*} < now)); then STALE+=("$receipt"); fi
  done
  exec 8>>"$RECEIPT"
  flock 8
  if read -r status line <"$RECEIPT"; then
    printf '%s\n' "$line"
    exit "$status"
  fi
  printf '%s\0' "$id" "$INSTANCE" >"$WORK/reply"
}

# Each action is its name, a count, and that many arguments for do_<name>, which may set STATUS and OUTPUT.
run_actions() {
  local at=5 count
  trap 'on_error "$BASH_COMMAND" $?' ERR
  while ((at < ${#FIELDS[@]})); do
    ACTION=${FIELDS[at]} count=${FIELDS[at + 1]} STATUS=0 OUTPUT=
    : >"$WORK/log"
    exec >>"$WORK/log" 2>&1
    declare -F "do_${ACTION//-/_}" >/dev/null || fail UNKNOWN_ACTION "This document has no action $ACTION."
    take_turn "$ACTION"
    if [[ $ACTION == http ]] && is_plain_call "$at" && is_plain_call $((at + 2 + count)); then
      call_in_batch "$at"
      at=$NEXT
      continue
    fi
    "do_${ACTION//-/_}" "${FIELDS[@]:at+2:count}"
    printf '%s\0' "$STATUS" "$OUTPUT" >>"$WORK/reply"
    at=$((at + 2 + count))
  done
  if [[ -n $LOCKED ]]; then reload_systemd || true; fi
  finish 0
}
