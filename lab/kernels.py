"""Stand-in kernel packages: they boot nothing, but lay out /boot and /lib/modules."""

from lab import payloads
from lab.debs import Package

_NOUVEAU = "kernel/drivers/gpu/drm/nouveau/nouveau.ko"
_UMAD = "kernel/drivers/infiniband/core/ib_umad.ko"


def image(release: str, version: str, with_extra: bool = True) -> Package:
    """Ubuntu's leaves some of its modules to `modules_extra`."""
    folder = f"/usr/lib/modules/{release}"
    files: payloads.Files = {
        f"/boot/vmlinuz-{release}": release,
        f"{folder}/{_NOUVEAU}": payloads.module("nouveau"),
        f"{folder}/modules.order": f"{_NOUVEAU}\n{_UMAD}\n",
    }
    if with_extra:
        files |= modules_extra(release, version).files
    return Package(
        f"linux-image-{release}",
        version,
        files=files,
        scripts={
            "postinst": f"depmod {release} 2>/dev/null\n{dkms(release)}\n"
            f"update-initramfs -c -k {release}\nupdate-grub",
            "postrm": f"rm -f /boot/initrd.img-{release}\nupdate-grub",
        },
    )


def modules_extra(release: str, version: str) -> Package:
    depmod = f"depmod {release} 2>/dev/null || true"
    return Package(
        f"linux-modules-extra-{release}",
        version,
        f"linux-image-{release}",
        {f"/usr/lib/modules/{release}/{_UMAD}": payloads.module("ib_umad")},
        {"postinst": depmod, "postrm": depmod},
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
