#!/bin/bash
# Files, folders and users.
# shellcheck disable=SC2153 # The names in capitals are set in task.sh.

make_parent() { [[ -d ${1%/*}/ ]] || mkdir -p -- "${1%/*}"; }

set_owner() {
  [[ -z $1 ]] || chown -h -- "$1" "$2" || fail OWNER_NOT_SET "The owner of ${3:-$2} could not be set to ${1%:}."
}

holds() {
  slurp "$1"
  [[ -f $1 && $TEXT == "$2" ]]
}

# The new file never has wider rights than it ends up with, and noclobber keeps it from following a planted link.
put_file() {
  local path=$1 mode=$2 owner=$3 content=$4 mask
  local fresh=${path%/*}/.drover.$$.$RANDOM
  make_parent "$path"
  if [[ $path == /etc/systemd/* ]] && ! holds "$path" "$content"; then : >"$RUN/systemd-changed"; fi
  STALE+=("$fresh")
  printf -v mask %o $((~8#$mode & 8#777))
  umask "$mask"
  set -C
  printf %s "$content" >"$fresh"
  set +C
  umask 022
  set_owner "$owner" "$fresh" "$path"
  if ((8#$mode & 8#7111)); then chmod "$mode" "$fresh"; fi
  mv -fT -- "$fresh" "$path"
}

# The unit is marked first, so that a task that dies in between still leads to its restart.
do_file() {
  local path=$1 mode=$2 owner=$3 unit=$4 verb=$5 content=$6
  if [[ -n $unit ]] && ! holds "$path" "$content"; then : >"$STATE/pending/$unit.$verb"; fi
  put_file "$path" "$mode" "$owner" "$content"
}

do_directory() {
  local path=$1 mode=$2 owner=$3
  [[ -d $path ]] || mkdir -p -- "$path"
  set_owner "$owner" "$path/." "$path"
  chmod "$mode" -- "$path"
}

do_remove() {
  if [[ $1 == /etc/systemd/* && -e $1 ]]; then : >"$RUN/systemd-changed"; fi
  rm -rf --one-file-system -- "$1"
}

do_hosts() {
  local begin="# BEGIN drover $1" end="# END drover $1" entries=$2 line kept='' inside=''
  [[ -e /etc/hosts ]] || : >/etc/hosts
  while IFS= read -r line || [[ -n $line ]]; do
    if [[ $line == "$begin" ]]; then inside=yes; fi
    if [[ -z $inside ]]; then kept+=$line$'\n'; fi
    if [[ $line == "$end" ]]; then inside=; fi
  done </etc/hosts
  if [[ -n $entries ]]; then kept+=$begin$'\n'$entries$end$'\n'; fi
  put_file /etc/hosts 644 '' "$kept"
}

do_user() {
  if getent passwd "$1" >/dev/null; then return; fi
  local group=(--user-group)
  if getent group "$1" >/dev/null; then group=(--gid "$1"); fi
  useradd --system "${group[@]}" --no-create-home --home-dir /nonexistent --shell /usr/sbin/nologin -- "$1"
}
