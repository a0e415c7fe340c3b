#!/busybox sh
# shellcheck shell=sh
# The whole initramfs: Debian's kernel has the root disk's driver only as a module.
set -e
/busybox mount -t devtmpfs devtmpfs /dev
/busybox insmod /virtio_blk.ko
/busybox mount -t ext4 /dev/vda1 /root
exec /busybox switch_root /root /sbin/init
