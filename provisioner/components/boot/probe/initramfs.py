"""What an initramfs would load before the root file system has a say."""

import os
import re
import shutil
import tempfile
from typing import List, Optional, Sequence, Tuple

from provisioner.remote import modprobe
from provisioner.remote.modinfo import MODULE_FILE
from provisioner.remote.modprobe import Rule, keeping_from_devices
from provisioner.remote.shell import MISSING, TIMED_OUT, Failure, Output, Reply, must, read, run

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

    listing = _list(image)
    if listing.rc or not listing.out.strip():
        # An image that the node has booted from is whole, whatever the lister makes of it.
        if not has_booted:
            result["error"] = listing.tail(1)[-200:] or "it is empty"
        return result
    result["rivals"] = [
        name for name in modprobe.RIVALS if _would_load(listing.out, name, rules, name in doubtful)
    ]
    # Files that change within one tick of the kernel's clock get the same time.
    if _has_driver(listing) or modprobe.last_change() >= built:
        driver, own_rules = _unpack(image)
        current = {rule.value for rule in modprobe.claims(rules)}
        stale = [rule for rule in modprobe.claims(own_rules) if rule.value not in current]
        result.update(driver=driver, claims=stale)
    return result


def rules_for_own_driver(release: str) -> Optional[List[Rule]]:
    """The rules under which the kernel's image loads its own copy of the driver.

    None if it has no such copy, or if the node has booted from it and no rule has changed since.
    """
    image = path_of(release)
    if not image:
        return None
    status = os.stat(image)
    is_running = release == (read("/proc/sys/kernel/osrelease") or "").strip()
    if is_running and status.st_ctime < _booted() and modprobe.last_change() < status.st_mtime:
        return None
    listing = _list(image)
    return _unpack(image)[1] if not listing.rc and _has_driver(listing) else None


def listing_of(release: str) -> str:
    """The files in the kernel's image. It is empty if there is no image that can be read."""
    image = path_of(release)
    return _list(image).out if image else ""


def _list(image: str) -> Output:
    listing = run(["lsinitramfs" if shutil.which("lsinitramfs") else "lsinitrd", image], _SECONDS)
    if listing.rc in (MISSING, TIMED_OUT):
        raise Failure(listing.err)
    return listing


def _has_driver(listing: Output) -> bool:
    return bool(re.search(rf"(?m)/{MODULE_FILE}$", listing.out))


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


def _unpack(image: str) -> Tuple[Optional[str], List[Rule]]:
    """The version of the image's own module, and its rules in the order in which they are read."""
    driver = None
    own_rules: List[Rule] = []
    with tempfile.TemporaryDirectory(prefix="provisioner-", dir="/var/tmp") as folder:
        if shutil.which("lsinitramfs"):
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
    return driver, sorted(own_rules, key=lambda rule: os.path.basename(rule.path))
