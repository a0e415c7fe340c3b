#!/bin/sh
# Stands before the real mkfs programs: udev links a disk by UUID as soon as it has been formatted.
"/usr/sbin/${0##*/}" "$@" || exit
exec /usr/local/sbin/link-disks
