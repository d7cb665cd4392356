"""A digest of the files that decide whether a reboot or a restart can help."""

import glob
import hashlib
import os

from provisioner.remote.shell import read

_PATTERNS = (
    *("/boot/vmlinuz-*", "/boot/init*", "/boot/grub*/grub.cfg", "/boot/loader/entries/*"),
    *("/lib/modules/*/modules.dep", "/lib/firmware/nvidia/*/gsp*"),
    *("/etc/modprobe.d/*", "/usr/lib/modprobe.d/*", "/etc/modules-load.d/*", "/etc/modules"),
    *("/etc/udev/rules.d/*", "/etc/driverctl.d/*", "/etc/kernel/cmdline"),
    *(
        "/etc/systemd/system/*.service",
        "/etc/systemd/system/*.d/*",
        "/etc/systemd/system/*.wants/*",
    ),
    *("/usr/bin/nv*", "/usr/local/bin/*", "/usr/local/sbin/*", "/usr/share/nvidia/nvswitch/*.cfg"),
    *("/etc/containerd/**", "/etc/k0s/containerd.d/*", "/etc/docker/*.json", "/etc/crio/**"),
    *("/etc/rancher/*/config.yaml*", "/etc/nvidia-container-runtime/*"),
)


def boot_id() -> str:
    return (read("/proc/sys/kernel/random/boot_id") or "").strip()


def digest(with_boot: bool) -> str:
    """`with_boot` counts a reboot as a change too."""
    seen = [boot_id() if with_boot else ""]
    for pattern in _PATTERNS:
        for path in sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True))):
            status = os.stat(path)
            seen.append(f"{path} {status.st_size} {status.st_mtime}")
    return hashlib.sha256(ascii(seen).encode()).hexdigest()[:32]
