"""Installed kernels, their NVIDIA modules, and what the boot loader will start."""

import glob
import os
import re
from typing import Optional

from .. import initramfs
from ..shell import Reply, read, run

# Debian renames the module.
_MODULE = re.compile(r"(?m)^((?:\S*/)?nvidia(?:-current|-tesla(?:-\d+)?)?(?:-open)?\.ko[.\w]*):")
_MENU = re.compile(
    r"(?m)^[ \t]*(set default=.*|(?:menuentry|submenu) .*|linux\w*\s+\S+|\}$|function .*)"
)


def collect() -> Reply:
    running = (read("/proc/sys/kernel/osrelease") or "").strip()
    images = [path.split("vmlinuz-", 1)[1] for path in glob.glob("/boot/vmlinuz-*")]
    blacklists = initramfs.blacklists()
    nouveau_loaded = any(os.path.exists("/sys/module/" + name) for name in ("nouveau", "nova_core"))
    arguments = (read("/proc/cmdline") or "").split()
    return {
        "running": running,
        "kernels": {
            release: {
                "image": release in images,
                "headers": os.path.exists(f"/lib/modules/{release}/build/Makefile"),
                "modinfo": module(release),
                # Without a blacklist, the image has to be rebuilt whatever it holds.
                "loads_nouveau": not blacklists or initramfs.loads_nouveau(release, blacklists),
            }
            for release in sorted({running, *images})
        },
        "grub_menu": grub_menu(read("/boot/grub/grub.cfg") or ""),
        "grub_env": re.findall(r"(?m)^(?:saved|next)_entry=.*", read("/boot/grub/grubenv") or ""),
        "nouveau_loaded": nouveau_loaded,
        "nouveau_blacklists": blacklists,
        "nouveau_arguments": [word for word in arguments if "nouveau" in word],
    }


def grub_menu(config: str) -> str:
    """The menu's outline, without the kernels' arguments, which may hold secrets."""
    return "\n".join(_MENU.findall(config))


def module(release: str) -> Optional[str]:
    """modinfo's view of the module that modprobe would load on this kernel."""
    folder = f"/lib/modules/{release}"
    for name in _MODULE.findall(read(folder + "/modules.dep") or ""):
        done = run(["modinfo", os.path.join(folder, name)], 60)
        if done.rc < 0:
            raise OSError(done.err)
        if done.rc == 0:
            return "\n".join(re.findall(r"(?m)^(?:filename|version|license):.*", done.out))
    return None
