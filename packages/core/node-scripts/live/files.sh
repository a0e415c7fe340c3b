# shellcheck shell=bash
# The files of a live node. Their content arrives on standard input, as base64.
APPENDED=/var/lib/drover/appended

# Others run on a live node, and a link of theirs must not lead root to write elsewhere. This sets TARGET.
resolve() {
  local part=$1
  while [[ -n $part ]]; do
    if [[ -L $part && $(stat -c %u -- "$part") != 0 ]]; then
      echo "$part is a link that does not belong to root." >&2
      return 1
    fi
    part=${part%/*}
  done
  TARGET=$(readlink -m -- "$1")
}

make_directory() {
  [[ ! -d $1/ ]] || return 0
  make_directory "${1%/*}" "$2"
  mkdir -- "$1"
  chown -h -- "$2" "$1"
}

# Replaces TARGET in one step. The new file is reached through its descriptor, which nobody can swap for a link.
replace_target() {
  local source=$1 mode=$2 owner=$3 fresh=${TARGET%/*}/.drover.$$.$RANDOM
  chown -- "$owner" "$source"
  make_directory "${TARGET%/*}" "$owner"
  (
    trap 'rm -f -- "$fresh"' EXIT
    umask 077
    set -C
    exec 5>"$fresh"
    cat -- "$source" >&5
    chown -- "$owner" /proc/self/fd/5
    chmod "$mode" /proc/self/fd/5
    sync /proc/self/fd/5
    mv -fT -- "$fresh" "$TARGET"
  )
}

# Prints pieces, each a line of `fill` or `copy` and its base64.
join_pieces() {
  local print content
  while read -r print content; do
    base64 -d <<<"$content" >"$SCRATCH/piece"
    "$print" "$SCRATCH/piece"
  done
}

# write PATH MODE OWNER
write() {
  resolve "$1"
  join_pieces >"$SCRATCH/file"
  replace_target "$SCRATCH/file" "$2" "$3"
  rm -f "$(note_of "$1")"
}

note_of() { printf '%s/%s' "$APPENDED" "$(sha256sum <<<"$1" | cut -c 1-32)"; }

# append PATH MODE OWNER. Standard input has what the launch appended, an empty line, and what is to take its place.
# With no mode, the file keeps its own.
append() {
  local note text='' old='' new='' pieces
  resolve "$1"
  note=$(note_of "$1")
  pieces=$(cat)
  sed -n '/^$/q;p' <<<"$pieces" | join_pieces >"$SCRATCH/old"
  sed -n '/^$/,$p' <<<"$pieces" | sed 1d | join_pieces >"$SCRATCH/new"
  [[ ! -e $note ]] || cp "$note" "$SCRATCH/old"
  IFS= read -rd '' old <"$SCRATCH/old" || true
  IFS= read -rd '' new <"$SCRATCH/new" || true
  if [[ -e $TARGET ]] && IFS= read -rd '' text <"$TARGET"; then
    echo "$1 is no text file." >&2
    return 1
  fi
  if [[ -n $old && $text == *"$old"* ]]; then
    text=${text%"$old"*}$new${text##*"$old"}
  elif [[ $text != *"$new" ]]; then
    text+=$new
  fi
  printf %s "$text" >"$SCRATCH/file"
  if [[ -z $text && -z $new ]]; then
    rm -f -- "$TARGET"
  else
    replace_target "$SCRATCH/file" "${2:-$(stat -c %a -- "$TARGET")}" "${3:-$(stat -c %u:%g -- "$TARGET")}"
  fi
  install -Dm 600 "$SCRATCH/new" "$note"
}

remove() {
  resolve "$1"
  rm -f -- "$TARGET"
  restore_packaged "$TARGET" || echo "The package's own $1 could not be put back." >&2
}
