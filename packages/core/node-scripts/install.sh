#!/bin/bash
# Packages and releases.
# shellcheck disable=SC2153 # The names in capitals are set in task.sh.

# Sets PACKAGES. Of names joined by `|`, takes the first for which the command after the names prints something.
choose_packages() {
  local wanted name names
  PACKAGES=()
  for wanted in $1; do
    IFS='|' read -ra names <<<"$wanted"
    for name in "${names[@]}"; do
      if ((${#names[@]} == 1)) || [[ -n $("${@:2}" "$name") ]]; then break; fi
    done
    PACKAGES+=("$name")
  done
}

# On a new machine apt's own timers compete for its locks, and `update` does not wait for them.
install_with_apt() {
  local deadline=$((SECONDS + 300))
  until apt-get -q update >"$WORK/apt" 2>&1; do
    slurp "$WORK/apt"
    if [[ $TEXT != *'Could not get lock'* ]] || ((SECONDS > deadline)); then
      printf %s "$TEXT"
      break
    fi
    pause 1
  done
  choose_packages "$1" apt-cache madison
  DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 apt-get -qy --no-install-recommends \
    -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3 -o Dpkg::Options::=--force-confold install "${PACKAGES[@]}"
}

install_with_dnf() {
  choose_packages "$1" dnf -q repoquery
  dnf -qy install "${PACKAGES[@]}"
}

# A mirror may be in the middle of an update, and dnf does not wait for rpm's lock.
persist() { "$@" || { pause 5 && "$@"; } || { pause 15 && "$@"; }; } 8>&- 9>&-

do_packages() {
  local command=$1 apt=$2 dnf=$3
  if has "$command"; then return; fi
  if has apt-get; then
    persist install_with_apt "$apt" || fail PACKAGES_FAILED "apt could not install $apt."
  elif has dnf; then
    persist install_with_dnf "$dnf" || fail PACKAGES_FAILED "dnf could not install $dnf."
  else
    fail PACKAGES_FAILED "The image lacks $command, and has neither apt nor dnf to install it with."
  fi
  has "$command" || fail PACKAGES_FAILED "The packages were installed, but $command is still missing."
}

need() { do_packages "$1" "$2" "$2"; }

has_version() {
  local said
  said=$("$1" version 2>/dev/null) || return
  [[ "${said%%$'\n'*} " =~ \ v?"$2"\  ]]
}

# Ubuntu's image has no unzip, but any image with cloud-init has Python.
extract() {
  if ! has unzip && has python3; then
    python3 -I -c 'import sys,shutil,zipfile as z; shutil.copyfileobj(z.ZipFile(sys.argv[1]).open(sys.argv[2]), sys.stdout.buffer)' "$1" "$2" >"$3"
  else
    need unzip unzip
    unzip -p "$1" "$2" >"$3"
  fi
}

do_release() {
  local program=$1 version=$2 url=$3 sha256=$4 target=/usr/local/bin/$1 archive=$STATE/download.$$ sum
  if [[ $url == *.tgz ]]; then
    if [[ -e $program ]]; then return; fi
  # Anything but an archive is the program itself, which its checksum identifies.
  elif [[ $url != *.zip ]]; then
    if [[ -e $target && $(openssl dgst -sha256 -r "$target") == "$sha256 "* ]]; then return; fi
  elif has_version "$target" "$version"; then
    return
  elif [[ ! -e $target ]] && has_version "/usr/bin/$program" "$version"; then
    ln -sfn "/usr/bin/$program" "$target"
    return
  fi
  need curl curl
  curl -q --globoff --fail --silent --show-error --location --retry 4 --retry-connrefused --connect-timeout 10 \
    --speed-limit 1000 --speed-time 60 --output "$archive" --url "$url" ||
    fail DOWNLOAD_FAILED "The node could not download $url."
  sum=$(openssl dgst -sha256 -r "$archive")
  [[ ${sum%% *} == "$sha256" ]] ||
    fail CHECKSUM_MISMATCH "$url has the SHA-256 ${sum%% *}, but the signed list says $sha256. It was not run."
  if [[ $url == *.tgz ]]; then
    # The member that stands for the whole archive gets its name last, so that an interrupted task begins again.
    make_parent "$program"
    tar -xozf "$archive" -C "${program%/*}" --transform "s,/${program##*/}\$,&~,"
    mv -f "$program~" "$program"
    return
  fi
  local fresh=/usr/local/bin/.$program.$$
  STALE+=("$fresh")
  if [[ $url == *.zip ]]; then extract "$archive" "$program" "$fresh"; else cp "$archive" "$fresh"; fi
  chmod 755 "$fresh"
  : >"$STATE/pending/$program.service.restart"
  mv -fT "$fresh" "$target"
}
