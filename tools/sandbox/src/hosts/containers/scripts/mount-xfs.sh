#!/bin/sh
# Hosts share a kernel, which refuses an XFS whose UUID is mounted anywhere. Copies of one snapshot must still mount on
# different hosts, and still not twice on the same one.
uuid_of() { blkid --probe --output value --match-tag UUID "$1"; }

uuid=$(uuid_of "$1")
for mounted in $(findmnt --types xfs --noheadings --nofsroot --output SOURCE); do
  if [ "$(uuid_of "$mounted")" = "$uuid" ] && [ "$mounted" != "$(readlink -f "$1")" ]; then
    echo "mount: $1 has the same UUID as $mounted" >&2
    exit 32
  fi
done
exec mount --internal-only --types xfs --options nouuid "$@"
