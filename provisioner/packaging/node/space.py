"""Whether a package transaction has the room that it needs."""

import glob
import os
import re
from collections import Counter
from typing import Dict, List

from provisioner.packaging.node.kernel_names import kernel_release
from provisioner.remote.shell import Failure

_MB = 10**6
_UNITS = {"": 1, "k": 10**3, "M": _MB, "G": 10**9}
# For DKMS's build, and for files that are unpacked beside the ones that they replace.
_WORKING_ROOM = 500 * _MB
_GROWTH = re.compile(
    r"(?:After this operation, |Space needed: |Installed size: )([\d.,]+) ?([kMG]?)(?!.*freed)"
)


def require_room(summary: str, operations: List[str]) -> None:
    """Fail if a disk is too full. `summary` is what the package manager says before it asks."""
    found = _GROWTH.search(summary)
    growth = float(found.group(1).replace(",", "")) * _UNITS[found.group(2)] if found else 0
    added = [operation.partition("=")[0] for operation in operations if "=" in operation]
    kernels = len(set(filter(None, map(kernel_release, added))))
    # An initramfs is rebuilt beside the old one.
    boot = _largest("/boot/init*") * (1 + kernels) + _largest("/boot/vmlinuz*") * kernels
    needs = {"/usr": int(growth), "/var": _WORKING_ROOM, "/boot": boot}
    by_device: Dict[int, int] = Counter()
    for path in filter(os.path.isdir, needs):
        device = os.stat(path).st_dev
        by_device[device] += needs[path]
        disk = os.statvfs(path)
        if disk.f_bavail * disk.f_frsize < by_device[device]:
            free = disk.f_bavail * disk.f_frsize // _MB
            needed = by_device[device] // _MB + 1
            raise Failure(
                f"{path} has {free} MB free, and needs {needed} MB. Nothing was installed"
            )


def _largest(pattern: str) -> int:
    paths = [path for path in glob.glob(pattern) if os.path.isfile(path) and "rescue" not in path]
    return max(map(os.path.getsize, paths), default=0)
