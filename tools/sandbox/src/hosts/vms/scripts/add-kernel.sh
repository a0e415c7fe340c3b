#!/bin/sh
# Usage: add-kernel.sh ROOT BUSYBOX_DEB INIT
# Leaves in the current folder what the container hosts' system lacks to boot by itself: `upper`, a layer with udev and
# the kernel's modules, `vmlinuz` and `initrd`. Runs in a mount namespace of its own.
set -eu

mkdir -p upper work root apt/lists/partial apt/archives/partial early/dev early/root
mount -t overlay -o "lowerdir=$1,upperdir=upper,workdir=work" overlay root
mount -t tmpfs tmpfs root/run
mount -t proc proc root/proc

# This machine's apt does the fetching, as it knows the way out.
cat >apt/config <<CONFIG
Dir::Etc::SourceList "$1/etc/apt/sources.list";
Dir::Etc::SourceParts "$1/etc/apt/sources.list.d";
Dir::Etc::Trusted "/usr/share/keyrings/debian-archive-keyring.gpg";
Dir::State::status "$1/var/lib/dpkg/status";
Dir::State::Lists "$PWD/apt/lists";
Dir::Cache "$PWD/apt";
Acquire::Languages "none";
CONFIG
fetch() { apt-get -qq -c apt/config --yes --no-install-recommends "$@"; }
fetch update
fetch install --download-only udev kmod
mv apt/archives/*.deb root/run
chroot root sh -c 'dpkg --install /run/*.deb'

# The kernel is only unpacked, since installing it would build Debian's initramfs, which is slow to run without KVM.
fetch install --download-only linux-image-cloud-amd64
for package in apt/archives/linux-*.deb; do dpkg-deb --extract "$package" kernel; done
mv kernel/boot/vmlinuz-* vmlinuz
mv kernel/usr/lib/modules root/usr/lib
chroot root depmod "$(ls root/usr/lib/modules)"

dpkg-deb --extract "$2" busybox
cp busybox/usr/bin/busybox early
install -m 755 "$3" early/init
early/busybox xzcat root/usr/lib/modules/*/kernel/drivers/block/virtio_blk.ko.xz >early/virtio_blk.ko
(cd early && find . | ./busybox cpio -o -H newc) >initrd
rm -rf apt busybox early kernel
