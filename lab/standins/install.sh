#!/bin/sh
# Turns a plain Debian root into a bare lab node. The parts are mounted at /mnt.
set -eu
cp -r /mnt/standins /opt/lab
# The stand-ins write no bytecode, so that running one changes no file. This bytecode stays
# valid when install-dnf.sh rewrites their first lines.
[ -e /etc/lab-real-image ] || python3 -m compileall -q --invalidation-mode unchecked-hash /opt/lab
chmod -R a+rX /opt/lab
# This takes a fifth off each start of dnf. The product runs Python with -S, and never reads it.
for file in /etc/python3*/sitecustomize.py; do
    [ ! -e "$file" ] || cp /opt/lab/less_garbage.py "$file"
done
# Otherwise the first dnf on a node would write its bytecode, and a look would seem to change a file.
[ -e /etc/lab-real-image ] || python3 -c 'import sitecustomize'

# The stand-in stays, even if a real package brings the same path.
stand_in() {
    command -v dnf >/dev/null || dpkg-divert --local --no-rename --add "$2"
    ln -sf "/opt/lab/$1" "$2"
}
rm -f /etc/apt/sources.list /etc/ssh/ssh_host_*
# These are a third of a node's files, which the tests list again and again.
rm -rf /usr/share/doc/* /usr/share/locale/* /usr/share/man/*/*
[ ! -e /mnt/os-release ] || cp /mnt/os-release /usr/lib/os-release

if command -v dnf >/dev/null; then
    . /opt/lab/install-dnf.sh
else
    stand_in initramfs.py /usr/sbin/update-initramfs
    stand_in read-initramfs.sh /usr/bin/lsinitramfs
    stand_in read-initramfs.sh /usr/bin/unmkinitramfs
    stand_in update_grub.py /usr/sbin/update-grub
    # Debian's real daemon exits without a GPU. Its real unit runs the stand-in instead.
    [ -e /mnt/os-release ] || stand_in nvidia_persistenced.py /usr/bin/nvidia-persistenced
    cp /mnt/*.sources /etc/apt/sources.list.d/
    cp /mnt/archive.asc /usr/share/keyrings/lab-archive.asc
    dpkg -i /mnt/*.deb
fi

ln -s /opt/lab/devices.py /usr/local/bin/mknod
ln -s /opt/lab/dmesg.sh /usr/local/bin/dmesg

useradd --create-home --password '*' --shell /bin/bash lab
echo 'lab ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/lab
cat > /etc/ssh/sshd_config.d/lab.conf <<END
HostKey /etc/lab/host_key
AuthorizedKeysFile /etc/lab/authorized_keys
# The default exchange is post-quantum, and takes far more processor time.
KexAlgorithms curve25519-sha256
END

mkdir -p /etc/containerd /etc/modprobe.d /etc/systemd/system/containerd.service.d
cat > /etc/containerd/config.toml <<END
version = 2

# As a Kubernetes worker has it.
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "registry.example.com/pause:3.10"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
  SystemdCgroup = true
END
printf '[Service]\nExecStartPre=\n' > /etc/systemd/system/containerd.service.d/lab.conf

cat > /etc/systemd/system/lab-boot.service <<END
[Unit]
Description=Stand-in firmware, boot loader and GPUs
DefaultDependencies=no
Before=sysinit.target

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/opt/lab/boot.py

[Install]
WantedBy=sysinit.target
END
printf '[Unit]\nDescription=Stands in for the udev event of the driver binding\n' \
    > /etc/systemd/system/lab-gpu-bound.target
systemctl enable lab-boot.service
systemctl mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer \
    fstrim.timer systemd-modules-load.service getty.target sshd-keygen.service
# Each takes one of the host's inotify instances, which limit the size of a lab.
systemctl mask systemd-ask-password-console.path systemd-ask-password-wall.path
# These find nothing to do in a container, and would run at every boot or daemon-reload.
systemctl mask dev-hugepages.mount sys-fs-fuse-connections.mount systemd-remount-fs.service \
    systemd-journal-catalog-update.service
mkdir -p /etc/systemd/system-generators
for name in debug fstab getty gpt-auto hibernate-resume rc-local run ssh system-update tpm2; do
    ln -s /dev/null "/etc/systemd/system-generators/systemd-$name-generator"
done
# sudo checks a password at every call, and the default hash is made to be slow.
[ ! -e /etc/pam.d/common-password ] || sed -i 's/ yescrypt/ sha512/' /etc/pam.d/common-password
