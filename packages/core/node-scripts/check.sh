#!/bin/bash
# The check document. It reports facts that hold no secret, and needs no key, lock or free space. One command serves a
# whole cluster, so each node picks its own probes by its name. docs/internals/node-protocol.md describes the formats.

set -uo pipefail
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C TZ=UTC

# Prints a unit's properties, the seconds since it last became active, and its recent failures. $2 names its user.
probe_unit() {
  local control=(systemctl) shown since parts part
  if [[ -n $2 ]]; then control=(runuser -u "$2" -- env "XDG_RUNTIME_DIR=/run/user/$(id -u -- "$2")" systemctl --user); fi
  shown=$(timeout 10 "${control[@]}" show --property=LoadState,ActiveState,SubState,Result,Type,NRestarts,TriggeredBy,Job \
    --property=ConditionResult,ConditionTimestampMonotonic,ExecMainCode,ExecMainExitTimestampMonotonic \
    --property=ActiveEnterTimestamp,ActiveExitTimestampMonotonic,RemainAfterExit,ConsistsOf -- "$1") || return
  printf '%s\n' "$shown"
  since=$(sed -n 's/^ActiveEnterTimestamp=//p' <<<"$shown")
  # For a unit that has never been active the time is empty, or n/a.
  if [[ $since == *[0-9]* ]]; then printf 'Age=%s\n' $(($(date +%s) - $(date -d "$since" +%s))); fi
  # The properties do not say how earlier runs ended, so the journal is asked for systemd's "Failed with result".
  if [[ $shown == *NRestarts=[1-9]* ]]; then
    printf 'Failures=%s\n' "$(timeout 5 journalctl --quiet --since=-2min --output=cat "${2:+USER_}UNIT=$1" \
      MESSAGE_ID=d9b373ed55a64feb8242e02dbe79a49c | wc -l)"
  fi
  # A unit such as Debian's postgresql.service runs nothing itself, and stays active when one of its parts fails.
  if [[ $shown == *SubState=exited* ]]; then
    read -ra parts < <(sed -n 's/^ConsistsOf=//p' <<<"$shown")
    for part in "${parts[@]}"; do
      if timeout 5 "${control[@]}" is-failed --quiet -- "$part"; then printf 'FailedPart=%s\n' "$part"; fi
    done
  fi
}

probe_service() { probe_unit "$@"; }

probe_reboot() { if needs_reboot; then printf due; fi; }

# Prints ro or rw; the blocks in all, free and available, and their size; and the inodes in all and free.
probe_mount() {
  local options
  options=$(findmnt -no OPTIONS --mountpoint "$1" | tail -n 1) || return 1
  # A file system that has shut down after an I/O error is still listed.
  timeout 10 stat -- "$1/." >/dev/null || return 2
  printf '%s ' "${options%%,*}"
  timeout 10 stat --file-system --format='%b %f %a %S %c %d' -- "$1" || return 2
}

# Prints the status of an API on loopback, and whether the answer holds a text. The answer itself is never printed.
probe_api() {
  local port=${1%%/*} answer found=no
  [[ $port =~ ^[0-9]+$ ]] || return
  answer=$(curl -q --silent --globoff --noproxy '*' --max-time 6 --write-out '\n%{http_code}' --cacert "$2" \
    "https://127.0.0.1:$port/${1#*/}")
  if [[ $answer == *"$3"* ]]; then found=yes; fi
  printf '%s %s' "${answer##*$'\n'}" "$found"
}

reply() {
  local node at=1 end output
  node=$(sed -n 's/^DROVER_NODE=//p' /etc/drover/node.env)
  printf '%s\0' "${FIELDS[0]}" "$AWS_SSM_INSTANCE_ID"
  # Each list is the names of its nodes, a count, and that many fields, of which four make a probe.
  while ((at < ${#FIELDS[@]})); do
    [[ ${FIELDS[at + 1]} =~ ^[0-9]+$ ]] || return
    end=$((at + 2 + FIELDS[at + 1]))
    if [[ " ${FIELDS[at]} " == *" $node "* ]]; then
      for ((at += 2; at < end; at += 4)); do
        output=$("probe_${FIELDS[at]}" "${FIELDS[@]:at+1:3}" </dev/null)
        printf '%s\0' "$?" "$output"
      done
    fi
    at=$end
  done
}

mapfile -d '' FIELDS < <(printf %s '{{ probes }}' | base64 -d | gzip -d)
printf 'drover-reply:%s:end\n' "$(reply 2>/dev/null | gzip -n | base64 -w0)"
