#!/bin/sh
# A stand-in: containers have no udev.
case ${1-} in
  settle | trigger) exec /usr/local/sbin/link-disks ;;
  control) ;;
  *)
    echo "The sandbox's udevadm knows only settle, trigger and control." >&2
    exit 1
    ;;
esac
