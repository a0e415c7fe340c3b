#!/bin/sh
# Usage: write-root.sh LAYERS DISK
# Writes a partition of 1 GiB, which cloud-init grows at the first boot as it does an AMI's. Runs in the host's folder,
# in a mount namespace of its own.
set -eu

mkdir root
mount -t overlay -o "lowerdir=$1" overlay root
printf 'label: gpt\nstart=1MiB, size=1GiB\n' | sfdisk --quiet --no-tell-kernel "$2"
mke2fs -q -t ext4 -E offset=1048576,nodiscard -d root "$2" 1G
