"""Whether nouveau is blacklisted, on the root file system and in an initramfs."""

import glob
import os
import re
import shutil
from typing import List

from .shell import must, read

_FOLDERS = ("/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib")
_BLOCKS = re.compile(r"(?m)^\s*(blacklist\s+nouveau|install\s+nouveau\s+\S*/(true|false))\s*$")


def blacklists() -> List[str]:
    """The modprobe files in force that keep nouveau out. An earlier folder hides a later one."""
    files = {
        os.path.basename(path): path
        for folder in reversed(_FOLDERS)
        for path in glob.glob(folder + "/modprobe.d/*.conf")
    }
    return sorted(path for path in files.values() if _BLOCKS.search(read(path) or ""))


def path_of(release: str) -> str:
    paths = (f"/boot/initrd.img-{release}", f"/boot/initramfs-{release}.img")
    return next(filter(os.path.exists, paths), "")


def loads_nouveau(release: str, blacklist_files: List[str]) -> bool:
    image = path_of(release)
    if not image:
        return False
    # Both builders copy modprobe.d, so an image newer than a blacklist has it. Listing one takes
    # seconds, and is left for the rest.
    if any(os.stat(path).st_ctime < os.stat(image).st_mtime for path in blacklist_files):
        return False
    listing = must(["lsinitramfs" if shutil.which("lsinitramfs") else "lsinitrd", image], 120)
    has_blacklist = any(f"modprobe.d/{os.path.basename(p)}" in listing for p in blacklist_files)
    return "/nouveau.ko" in listing and not has_blacklist
