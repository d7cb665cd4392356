"""Whether each GPU's memory is a NUMA node, and which of the kernel's zones that node has."""

import glob
import os
import re
from contextlib import suppress
from typing import Dict, List

from provisioner.remote.shell import Reply, read


def collect(is_asked: bool = False, root: str = "") -> Reply:
    """It starts no process."""
    if not is_asked:
        return {}
    zones = _populated_zones(read(root + "/proc/zoneinfo") or "")
    gpus = {}
    for path in glob.glob(root + "/proc/driver/nvidia/gpus/*/numa_status"):
        # The file cannot be read while its GPU is in MIG mode.
        with suppress(OSError):
            fields = dict(re.findall(r"(?m)^(\w+): +(\S+)", read(path) or ""))
            gpus[os.path.basename(os.path.dirname(path))] = {
                "status": fields.get("Status", ""),
                "zones": zones.get(fields.get("Node", ""), []),
            }
    return {"gpus": gpus, "has_gpudirect_storage": os.path.exists(root + "/sys/module/nvidia_fs")}


def _populated_zones(zoneinfo: str) -> Dict[str, List[str]]:
    zones: Dict[str, List[str]] = {}
    pattern = r"(?ms)^Node (\d+), zone +(\w+)$.*?^ +present +(\d+)$"
    for node, zone, pages in re.findall(pattern, zoneinfo):
        if int(pages):
            zones.setdefault(node, []).append(zone)
    return zones


SECTIONS = {"grace": collect}
