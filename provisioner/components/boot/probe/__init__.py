"""Installed kernels, and the NVIDIA module and initramfs of the one that boots next."""

import glob
import re
import shutil
from typing import List, Tuple

from provisioner.components.boot.probe import grub, next_boot
from provisioner.remote.modinfo import module
from provisioner.remote.shell import Reply, must, read


def _boot_loader() -> Tuple[str, List[str], List[str], str]:
    """The menu, its saved choices, the installed kernels and the running one."""
    running = (read("/proc/sys/kernel/osrelease") or "").strip()
    images = [
        p.split("vmlinuz-", 1)[1] for p in glob.glob("/boot/vmlinuz-*") if "-rescue-" not in p
    ]
    menu = grub.outline(read("/boot/grub/grub.cfg") or "") or _grubby_menu(images)
    environment = re.findall(r"(?m)^(?:saved|next)_entry=.*", read("/boot/grub/grubenv") or "")
    return menu, environment, images, running


def upcoming() -> str:
    """The release of the kernel that boots next."""
    return grub.next_kernel(*_boot_loader())[0]


def collect() -> Reply:
    menu, environment, images, running = _boot_loader()
    release, _ = grub.next_kernel(menu, environment, images, running)
    modinfo = module(release)
    return {
        "running": running,
        "images": sorted(images),
        "headers": sorted(p.split("/")[3] for p in glob.glob("/lib/modules/*/build/Makefile")),
        "modinfo": modinfo,
        "grub_menu": menu,
        "grub_env": environment,
        "next_boot": next_boot.collect(release, running, modinfo),
    }


def _grubby_menu(images: List[str]) -> str:
    """grubby's default entry, written as a GRUB menu with one entry.

    The menu chooses it by position if a new kernel would become the default, and else by name.
    """
    if not (images and shutil.which("grubby")):
        return ""
    # `grub2-reboot` chooses an entry for one boot, by its position or by an id with the release.
    once = "".join(re.findall(r"(?m)^next_entry=(.+)", read("/boot/grub2/grubenv") or ""))
    named = [f"/boot/vmlinuz-{release}" for release in images if release in once]
    answer = must(["grubby", f"--info={once}" if once.isdigit() else "--default-kernel"], 60)
    kernels = [*named, *re.findall(r"/\S*vmlinuz-[^\s\"]+", answer)]
    if not kernels:
        return ""
    default = (
        "0"
        if _new_kernel_becomes_default(kernels[0], read("/etc/sysconfig/kernel") or "")
        else "fixed"
    )
    return f"set default={default}\nmenuentry 'fixed'\nlinux {kernels[0]}\n}}"


def _new_kernel_becomes_default(kernel: str, settings: str) -> bool:
    """Whether a later kernel of this one's line would become the default when it is installed."""
    if re.search(r"(?m)^UPDATEDEFAULT=\W?no", settings):
        return False
    # Of Oracle's two lines, only the one that this setting names does.
    named = re.findall(r"(?m)^DEFAULTKERNEL=(\S+)", settings)
    return not named or ("uek" in named[-1]) == ("uek" in kernel)


SECTIONS = {"kernel": collect}
