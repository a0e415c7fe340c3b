#!/bin/sh
# Usage: boot.sh CGROUPS LAYERS NSPAWN_ARGUMENT...
# Runs in the host's folder, in a mount namespace of its own: the root file system is gone when the host is.
set -eu

cgroups=$1 layers=$2
shift 2

IFS=:
for cgroup in $cgroups; do
  mkdir -p "$cgroup"
  echo $$ >"$cgroup/cgroup.procs"
done

# A volatile overlay skips every sync, and refuses a work folder that it has used before.
rm -rf work
mkdir -p work root
mount -t overlay -o "lowerdir=$layers,upperdir=$PWD/upper,workdir=$PWD/work,volatile" overlay root
exec systemd-nspawn --directory="$PWD/root" "$@"
