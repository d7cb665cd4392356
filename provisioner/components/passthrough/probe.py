"""CDI specs; and DCGM, where GPUs are handed to virtual machines."""

import glob
import re
from typing import Dict, List

from provisioner.remote import dcgm_names
from provisioner.remote.shell import Reply, read
from provisioner.remote.units import show


def collect(sandbox: bool = False) -> Reply:
    return {"specs": specs(), "dcgm": dcgm() if sandbox else None}


def specs() -> Dict[str, List[str]]:
    """The driver versions that each spec of NVIDIA's GPUs names."""
    paths = [p for folder in ("/etc/cdi", "/var/run/cdi") for p in sorted(glob.glob(folder + "/*"))]
    texts = {path: read(path) or "" for path in paths if path.endswith((".yaml", ".json"))}
    return {
        path: sorted(set(re.findall(r"lib(?:cuda|nvidia-ml)\.so\.(\d{3}[.\d]+\d)", text)))
        for path, text in texts.items()
        if re.search(r"kind\"?: *\"?nvidia\.com/gpu\b", text)
    }


def dcgm() -> List[str]:
    """The units that run, or would at the next boot."""
    units = show(dcgm_names.UNITS)
    return sorted(
        name
        for name, unit in units.items()
        if unit["ActiveState"] in ("active", "activating") or unit["UnitFileState"] == "enabled"
    )


SECTIONS = {"passthrough": collect}
