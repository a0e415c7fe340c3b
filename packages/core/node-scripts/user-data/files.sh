# shellcheck shell=bash
# Files that had to wait for a mount, a user or node.env.

# Prints a file with each ${NAME} that node.env sets replaced. A machine that Drover does not manage may have none.
fill() {
  local drover_text drover_name
  IFS= read -rd '' drover_text <"$1" || true
  if [ -e "$NODE_ENV" ]; then
    # shellcheck source=/dev/null
    . "$NODE_ENV"
    while read -r drover_name; do
      drover_text=${drover_text//"\${$drover_name}"/"${!drover_name}"}
    done < <(sed -nE 's/^(export )?([A-Za-z_][A-Za-z0-9_]*)=.*/\2/p' "$NODE_ENV")
  fi
  printf '%s' "$drover_text"
}

copy() { cat "$1"; }

write_file() {
  local staged=$1 path=$2 mode=$3 how=$4 print=$5 directory=${2%/*}
  while [ -n "$directory" ] && [ ! -e "$directory" ]; do
    printf '%s\n' "$directory"
    directory=${directory%/*}
  done >"$staged.directories"
  mkdir -p "${path%/*}/"
  (umask 077 && : >>"$path")
  # No set-user-id bit while the file is still root's.
  chmod "0${mode:1}" "$path"
  [ "$how" = append ] || : >"$path"
  "$print" "$staged" >>"$path"
}

# place_file STAGED PATH MODE append|replace fill|copy
place_file() { once "file-${1##*/}" "write $2" write_file "$@"; }

set_owner() {
  local directory
  chown -- "$4" "$2"
  chmod "$3" "$2"
  while IFS= read -r directory; do chown -- "$4" "$directory"; done <"$1.directories"
}

# own_file if-known|required STAGED PATH MODE OWNER. A package, a role or runcmd may be what makes the user.
own_file() {
  if [ "$1" = if-known ]; then chown -- "$5" "$2" 2>/dev/null || return 0; fi
  once "owner-${2##*/}" "give $3 to $5" set_owner "${@:2}"
}
