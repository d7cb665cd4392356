"""The loaded module's options, our file of them, and what the next boot would make of them.

The rules in modprobe.d are not here, since the boot component's probe reads those.
"""

import re
from typing import List, Optional, Sequence

from provisioner.components.boot.probe import initramfs, next_boot, upcoming
from provisioner.remote import modprobe
from provisioner.remote.modinfo import module
from provisioner.remote.shell import Reply, must, read

# Of two values for one option the later wins, and files are read in the order of their names.
OUR_FILE = "/etc/modprobe.d/zz-provisioner-nvidia.conf"
# A copy of our file as this boot found it. It exists only once the file has been changed.
AS_BOOTED = "/run/provisioner-driver-options"


def collect(names: Sequence[str] = ()) -> Reply:
    """With no `names`, no program is run."""
    found: Reply = {
        "names": list(names),
        "params": read("/proc/driver/nvidia/params"),
        "ours": read(OUR_FILE),
        "as_booted": read(AS_BOOTED),
        "known": None,
        "arguments": [],
        "initramfs": None,
    }
    if names:
        release = upcoming()
        found["known"] = _known(release, names)
        arguments = [f"{each}.{name}" for each in modprobe.DRIVER_MODULES for name in names]
        found["arguments"] = next_boot.arguments_named(release, arguments)
        found["initramfs"] = initramfs.rules_for_own_driver(release)
    return found


def _known(release: str, names: Sequence[str]) -> Optional[List[str]]:
    """Those of the options that the kernel's module has. None if there is no module."""
    path = re.search(r"(?m)^filename:\s*(.+)", module(release) or "")
    if not path:
        return None
    listed = must(["modinfo", "--parameters", path.group(1)], 60)
    return [name for name in re.findall(r"(?m)^(\w+):", listed) if name in names]


SECTIONS = {"driver_options": collect}
