# shellcheck shell=bash
# The packages of a live node. Files that the cluster file has written are kept, and needrestart restarts nothing.
export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1

has_apt() { command -v apt-get >/dev/null; }

apt_get() { apt-get -qy -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3 -o Dpkg::Options::=--force-confold "$@"; }

# `update` waits for no lock, and by default counts lists that it could not fetch as fetched.
refresh_lists() {
  local delay
  for delay in 0 5 15 30; do
    sleep "$delay"
    if apt-get -q -o APT::Update::Error-Mode=any update >&2; then return; fi
  done
  return 1
}

# A command that was cut off leaves dpkg refusing all other work.
finish_interrupted() { apt_get check >/dev/null 2>&1 || dpkg --force-confold --configure -a; }

install_packages() {
  if has_apt; then
    # The install says whether the lists that are there will do.
    refresh_lists || (($# > 0))
    finish_interrupted
    (($# == 0)) || apt_get --allow-downgrades install -- "$@"
  else
    dnf -qy makecache
    (($# == 0)) || dnf -qy install -- "$@"
  fi
}

# A package stays if another needs it, as it would be on a new node too. Nothing is purged, since that may delete data.
remove_packages() {
  local name unneeded
  for name in "$@"; do
    if has_apt; then
      [[ $(dpkg-query -Wf '${db:Status-Status}' -- "$name" 2>/dev/null) == installed ]] || continue
      apt-mark auto -- "$name"
    elif rpm -q --quiet -- "$name"; then
      dnf -qy mark remove -- "$name"
    fi
  done
  if has_apt; then
    unneeded=$(apt-get -s autoremove | awk '$1 == "Remv" { print $2 }')
  else
    unneeded=$(dnf -q repoquery --unneeded --queryformat '%{name}')
  fi
  for name in "$@"; do
    grep -qxF -- "$name" <<<"$unneeded" || continue
    if has_apt; then apt_get remove -- "$name"; else dnf -qy remove -- "$name"; fi
  done
}

# Puts back a package's own version of a file that the cluster file had written over.
restore_packaged() {
  local owner
  if has_apt; then
    owner=$(dpkg-query -S -- "$1" 2>/dev/null) || return 0
    [[ $(dpkg-query -Wf '${db:Status-Status}' -- "${owner%%: *}") == installed ]] || return 0
    refresh_lists || true
    apt_get --reinstall -o Dpkg::Options::=--force-confmiss install -- "${owner%%: *}"
  else
    owner=$(rpm -qf --queryformat '%{name}' -- "$1" 2>/dev/null) || return 0
    dnf -qy reinstall -- "$owner"
  fi
}
