#!/bin/sh
# Turns a Debian root, given as $1, into the bare VM's. Everything here runs in that root.
set -eu
chroot "$1" sh -eu <<'OUTER'
kernel=$(ls /lib/modules)

# Emulation is slow, and depmod reads every module, so only those that the machine needs stay.
needed="virtio_pci virtio_blk virtio_net virtio_rng ext4 crc32c_generic efivarfs vfio_pci
        vfio_iommu_type1 autofs4"
modprobe -S "$kernel" -a --show-depends $needed | awk '$1 == "insmod" {print $2}' > /keep
find "/lib/modules/$kernel/kernel" -name '*.ko*' | grep -vxFf /keep | xargs rm
rm /keep
depmod "$kernel"
printf '%s\n' virtio_pci virtio_blk ext4 crc32c_generic > /etc/initramfs-tools/modules
printf 'MODULES=list\nCOMPRESS=zstd\nBUSYBOX=n\nRESUME=none\n' > /etc/initramfs-tools/conf.d/lab
rm -f /boot/initrd.img-*
update-initramfs -c -k "$kernel"

# Like a kernel whose IOMMU is off unless it is asked for. Debian's is on by default.
arguments="console=ttyS0,115200 net.ifnames=0 mitigations=off cryptomgr.notests intel_iommu=off"
mkdir -p /boot/grub /etc/default/grub.d
cat > /etc/default/grub <<END
GRUB_TIMEOUT=0
GRUB_TERMINAL=console
GRUB_DISABLE_RECOVERY=true
GRUB_CMDLINE_LINUX="$arguments"
GRUB_CMDLINE_LINUX_DEFAULT="quiet"
END
chmod -x /etc/grub.d/05_* /etc/grub.d/[2-4]*
cat > /boot/grub/grub.cfg <<END
set timeout=0
menuentry 'Debian' {
	linux /boot/vmlinuz-$kernel root=/dev/vda2 ro $arguments quiet
	initrd /boot/initrd.img-$kernel
}
END

echo '/dev/vda2 / ext4 defaults 0 0' > /etc/fstab
echo gpu01 > /etc/hostname
echo '127.0.0.1 localhost gpu01' > /etc/hosts
printf '[Match]\nName=eth0\n[Network]\nAddress=10.0.2.15/24\n' > /etc/systemd/network/lab.network
: > /etc/resolv.conf
rm -f /etc/apt/sources.list /etc/apt/apt.conf.d/99mmdebstrap /etc/ssh/ssh_host_*
systemd-machine-id-setup

useradd --create-home --password '*' --shell /bin/bash lab
echo 'lab ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/lab
printf 'HostKey /etc/lab/host_key\nAuthorizedKeysFile /etc/lab/authorized_keys\n%s\n' \
    'KexAlgorithms curve25519-sha256' > /etc/ssh/sshd_config.d/lab.conf

# Each VM's keys and hardware arrive as a small disk.
mkdir -p /etc/lab
echo '/dev/vdb /etc/lab ext4 defaults 0 0' >> /etc/fstab
printf '[Unit]\nDescription=Stands in for the udev event of the driver binding\n' \
    > /etc/systemd/system/lab-gpu-bound.target
echo 'd /run/lab' > /etc/tmpfiles.d/lab.conf
echo 'ACTION=="add", DEVPATH=="/module/nvidia", RUN+="/bin/install -m 666 /dev/null /dev/nvidia0"' \
    > /etc/udev/rules.d/71-lab.rules

systemctl enable systemd-networkd.service
systemctl mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer \
    e2scrub_reap.service fstrim.timer systemd-networkd-wait-online.service getty@tty1.service \
    getty-static.service systemd-pstore.service ldconfig.service systemd-logind.service \
    systemd-journal-catalog-update.service
OUTER
