"""Stand-in kernel packages: they boot nothing, but lay out /boot and /lib/modules."""

from lab import payloads
from lab.debs import Package


def image(release: str, version: str) -> Package:
    nouveau = f"/usr/lib/modules/{release}/kernel/drivers/gpu/drm/nouveau/nouveau.ko"
    return Package(
        f"linux-image-{release}",
        version,
        files={f"/boot/vmlinuz-{release}": release, nouveau: payloads.module("nouveau")},
        scripts={
            "postinst": f"depmod {release} 2>/dev/null\n{dkms(release)}\n"
            f"update-initramfs -c -k {release}\nupdate-grub",
            "postrm": f"rm -f /boot/initrd.img-{release}\nupdate-grub",
        },
    )


def headers(release: str, version: str) -> Package:
    return Package(
        f"linux-headers-{release}",
        version,
        files={f"/usr/lib/modules/{release}/build/Makefile": f"# {release}\n"},
        scripts={"postinst": dkms(release)},
    )


def dkms(release: str) -> str:
    return f"if command -v dkms >/dev/null; then dkms autoinstall -k {release} || true; fi"
