"""What an initramfs would load before the root file system has a say."""

import os
import re
import shutil
import tempfile
from typing import Optional, Sequence

from . import modprobe
from .modprobe import Rule, keeping_from_devices
from .shell import MISSING, TIMED_OUT, Failure, Reply, must, read, run

# Debian renames the module.
MODULE_FILE = r"nvidia(?:-current|-tesla(?:-\d+)?)?(?:-open)?\.ko[.\w]*"
_SECONDS = 120


def path_of(release: str) -> str:
    paths = (f"/boot/initrd.img-{release}", f"/boot/initramfs-{release}.img")
    return next(filter(os.path.exists, paths), "")


def inspect(release: str, rules: Sequence[Rule], is_proved: bool) -> Reply:
    """Reading an image takes seconds, so one that has shown what it does is left closed.

    `is_proved` says that the running kernel is that release, and has the right driver loaded.
    """
    image = path_of(release)
    result: Reply = {"path": image, "error": "", "rivals": [], "driver": None}
    if not image:
        return result
    built = os.stat(image).st_mtime
    # Both builders copy modprobe.d, so an image that is newer than a blacklist has it.
    doubtful = [
        name
        for name in modprobe.RIVALS
        if modprobe.blocking(rules, name)
        and not any(
            os.stat(rule.path).st_ctime < built for rule in keeping_from_devices(rules, name)
        )
    ]
    has_booted = is_proved and os.stat(image).st_ctime < _booted()
    if has_booted and not doubtful:
        return result

    has_initramfs_tools = bool(shutil.which("lsinitramfs"))
    listing = run(["lsinitramfs" if has_initramfs_tools else "lsinitrd", image], _SECONDS)
    if listing.rc in (MISSING, TIMED_OUT):
        raise Failure(listing.err)
    if listing.rc or not listing.out.strip():
        # An image that the node has booted from is whole, whatever the lister makes of it.
        return result if has_booted else dict(result, error=listing.tail(1)[-200:] or "it is empty")
    result["rivals"] = [
        name for name in modprobe.RIVALS if _lets_in(listing.out, name, rules, name in doubtful)
    ]
    member = re.search(rf"(?m)\S*/{MODULE_FILE}$", listing.out)
    if member:
        result["driver"] = _module_version(image, member.group(), has_initramfs_tools)
    return result


def _lets_in(listing: str, name: str, rules: Sequence[Rule], is_older: bool) -> bool:
    if not re.search("/" + name.replace("_", "[-_]") + r"\.ko", listing):
        return False
    files = {os.path.basename(rule.path) for rule in keeping_from_devices(rules, name)}
    has_file = any(f"modprobe.d/{file}" in listing for file in files)
    # The image's copy of a file that was edited since may lack the line.
    return not has_file or (is_older and os.path.exists("/sys/module/" + name))


def _booted() -> float:
    """When the first process started, in seconds since 1970."""
    power_on = re.findall(r"(?m)^btime (\d+)", read("/proc/stat") or "")[0]
    ticks = (read("/proc/1/stat") or "").rpartition(")")[2].split()[19]
    return int(power_on) + int(ticks) / os.sysconf("SC_CLK_TCK")


def _module_version(image: str, member: str, has_initramfs_tools: bool) -> Optional[str]:
    with tempfile.TemporaryDirectory(prefix="provisioner-", dir="/var/tmp") as folder:
        name = os.path.basename(member)
        if has_initramfs_tools:
            must(["unmkinitramfs", image, folder], _SECONDS)
        else:
            must(["env", "--chdir", folder, "lsinitrd", "--unpack", image], _SECONDS)
        for parent, _, files in os.walk(folder):
            if name in files:
                return must(["modinfo", "--field=version", os.path.join(parent, name)]).strip()
    return None
