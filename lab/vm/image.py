"""Build, once, the VM's disk: Debian 12 with its signed shim, GRUB and kernel, and real DKMS."""

import hashlib
import os
import shutil
from pathlib import Path

from lab import vendor
from lab.host import CACHE, DEBIAN_KEYRING, building, debian_archives, host_lock, run, say
from lab.signing import public_key
from lab.systems import System

HERE = Path(__file__).parent
PACKAGES = (
    "linux-image-amd64,linux-headers-amd64,dkms,initramfs-tools,zstd,shim-signed,grub-efi-amd64,"
    "grub-efi-amd64-signed,mokutil,openssl,openssh-server,sudo,python3,systemd-sysv,udev,dbus,"
    "kmod,procps,e2fsprogs"
)
_ROOT_UUID = "6c616200-0000-4000-8000-000000000001"
_MIB = 1 << 20
_ESP_START, _ROOT_START, _END = 1, 33, 2048


def prepare(system: System) -> Path:
    """The disk, which each VM overlays."""
    sources = [*HERE.parent.glob("*.py"), *HERE.parent.glob("standins/*.py")]
    sources += [HERE / "image.py", HERE / "install.sh"]
    with host_lock():
        key = public_key("vendor").encode()
    stamp = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(sources))) + key).hexdigest()[:12]
    with host_lock("vm"):
        target = CACHE / f"vm-disk-{stamp}"
        if not target.exists():
            base = _base()
            say("building the VM's disk")
            for old in CACHE.glob("vm-disk-*"):
                shutil.rmtree(old)
            with building(target) as folder:
                root = folder / "root"
                run("cp", "-a", base / "root", root)
                shutil.copytree(HERE.parent / "standins", root / "opt/lab")
                with host_lock():
                    vendor.write_repositories(system, root / "srv/mirror")
                run("sh", HERE / "install.sh", root)
                _write_disk(root, folder / "disk.raw")
                shutil.rmtree(root)
        return target / "disk.raw"


def _base() -> Path:
    target = CACHE / f"vm-root-{hashlib.sha256(PACKAGES.encode()).hexdigest()[:12]}"
    if not target.exists():
        say("building a Debian bookworm root for the VM; this happens once")
        with building(target) as folder:
            run(
                *("mmdebstrap", "--variant=apt", f"--keyring={DEBIAN_KEYRING}"),
                *(f"--include={PACKAGES}", "--dpkgopt=force-unsafe-io"),
                '--aptopt=Acquire::Retries "3"',
                # The initramfs is built later, for the few modules that stay.
                '--essential-hook=chroot "$1" dpkg-divert --local --no-rename --add '
                "/etc/kernel/postinst.d/initramfs-tools",
                *("bookworm", folder / "root", debian_archives()[0]),
            )
    return target


def _write_disk(root: Path, disk: Path) -> None:
    """Without a loop mount: the tools write at an offset."""
    disk.touch()
    os.truncate(disk, (_END + 1) * _MIB)
    parts = (f"1:{_ESP_START}M:+{_ROOT_START - _ESP_START}M", f"2:{_ROOT_START}M:{_END}M")
    run("sgdisk", "-n", parts[0], "-t", "1:ef00", "-n", parts[1], disk)
    esp = ("-i", f"{disk}@@{_ESP_START}M")
    run("mformat", *esp, "-T", str((_ROOT_START - _ESP_START) * 2048), "::")
    run("mmd", *esp, "::EFI", "::EFI/BOOT", "::EFI/debian")
    menu = root.parent / "grub.cfg"
    menu.write_text(f"search.fs_uuid {_ROOT_UUID} root\nconfigfile ($root)/boot/grub/grub.cfg\n")
    for source, name in (
        (root / "usr/lib/shim/shimx64.efi.signed", "BOOT/BOOTX64.EFI"),
        (root / "usr/lib/shim/mmx64.efi.signed", "BOOT/mmx64.efi"),
        (root / "usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed", "BOOT/grubx64.efi"),
        (menu, "debian/grub.cfg"),
    ):
        run("mcopy", *esp, source, f"::EFI/{name}")
    place = ("-E", f"offset={_ROOT_START * _MIB}", disk, f"{_END - _ROOT_START}M")
    # Newer features than these would be beyond Debian 12's GRUB.
    run(
        "mke2fs",
        "-qF",
        "-t",
        "ext4",
        "-O",
        "^metadata_csum_seed",
        "-U",
        _ROOT_UUID,
        "-d",
        root,
        *place,
    )
