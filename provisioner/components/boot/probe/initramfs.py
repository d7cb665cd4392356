"""What an initramfs would load before the root file system has a say."""

import os
import re
import shutil
import tempfile
from typing import List, Sequence

from provisioner.remote import modprobe
from provisioner.remote.modinfo import MODULE_FILE
from provisioner.remote.modprobe import Rule, keeping_from_devices
from provisioner.remote.shell import MISSING, TIMED_OUT, Failure, Reply, must, read, run

_SECONDS = 120


def path_of(release: str) -> str:
    paths = (f"/boot/initrd.img-{release}", f"/boot/initramfs-{release}.img")
    return next(filter(os.path.exists, paths), "")


def inspect(release: str, rules: Sequence[Rule], has_loaded_driver: bool) -> Reply:
    """What the kernel's image holds. That takes seconds, so one that booted well is not read.

    `has_loaded_driver` says that this kernel is running, with the right driver loaded.
    """
    image = path_of(release)
    result: Reply = {"path": image, "error": "", "rivals": [], "driver": None, "claims": []}
    if not image:
        return result
    built = os.stat(image).st_mtime
    # The rivals whose blacklist the image may lack. Both builders copy modprobe.d, so an image
    # that is newer than a blacklist has it.
    doubtful = [
        name
        for name in modprobe.RIVALS
        if modprobe.blocking(rules, name)
        and not any(
            os.stat(rule.path).st_ctime < built for rule in keeping_from_devices(rules, name)
        )
    ]
    has_booted = has_loaded_driver and os.stat(image).st_ctime < _booted()
    if has_booted and not doubtful:
        return result

    has_initramfs_tools = bool(shutil.which("lsinitramfs"))
    listing = run(["lsinitramfs" if has_initramfs_tools else "lsinitrd", image], _SECONDS)
    if listing.rc in (MISSING, TIMED_OUT):
        raise Failure(listing.err)
    if listing.rc or not listing.out.strip():
        # An image that the node has booted from is whole, whatever the lister makes of it.
        if not has_booted:
            result["error"] = listing.tail(1)[-200:] or "it is empty"
        return result
    result["rivals"] = [
        name for name in modprobe.RIVALS if _would_load(listing.out, name, rules, name in doubtful)
    ]
    has_driver = re.search(rf"(?m)/{MODULE_FILE}$", listing.out)
    if has_driver or modprobe.last_change() > built:
        result.update(_unpacked(image, rules, has_initramfs_tools))
    return result


def _would_load(listing: str, name: str, rules: Sequence[Rule], is_older: bool) -> bool:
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


def _unpacked(image: str, rules: Sequence[Rule], has_initramfs_tools: bool) -> Reply:
    """The version of the image's own module, and the claims on devices that only it still has."""
    driver = None
    own_rules: List[Rule] = []
    with tempfile.TemporaryDirectory(prefix="provisioner-", dir="/var/tmp") as folder:
        if has_initramfs_tools:
            must(["unmkinitramfs", image, folder], _SECONDS)
        else:
            must(["env", "--chdir", folder, "lsinitrd", "--unpack", image], _SECONDS)
        paths = [f"{parent}/{name}" for parent, _, names in os.walk(folder) for name in names]
        # A link would lead out of the image.
        for path in sorted(path for path in paths if not os.path.islink(path)):
            place = path[len(folder) :]
            if re.search(r"/modprobe\.d/[^/]+\.conf$", place):
                own_rules += modprobe.parse(read(path), place)
            elif place.endswith("/conf/modules"):
                own_rules += modprobe.parse_list(read(path), place)
            elif not driver and re.search(rf"/{MODULE_FILE}$", place):
                driver = must(["modinfo", "--field=version", path]).strip()
    current = {rule.value for rule in modprobe.claims(rules)}
    stale = [rule for rule in modprobe.claims(own_rules) if rule.value not in current]
    return {"driver": driver, "claims": stale}
