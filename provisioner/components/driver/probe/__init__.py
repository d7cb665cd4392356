"""The driver as loaded, its library and daemon, and the toolkit's settings."""

import os
import shutil
from typing import List

from provisioner.components.driver.probe import building, devices, libraries
from provisioner.components.toolkit.probe import CONFIG, PUBLIC_KEYS
from provisioner.remote import evidence, redact
from provisioner.remote.shell import Reply, read
from provisioner.remote.units import exec_lines, show


def collect() -> Reply:
    loaded = read("/proc/driver/nvidia/version")
    found = libraries.collect((read("/sys/module/nvidia/version") or "").strip())
    settings = read(CONFIG)
    daemon, fabric = "nvidia-persistenced.service", "nvidia-fabricmanager.service"
    units = show([daemon, fabric])
    return {
        "loaded": loaded,
        "libraries": found["resolved"][libraries.NVML],
        "cuda_libraries": found["resolved"][libraries.CUDA],
        "library_owners": found["owners"],
        "smi": shutil.which("nvidia-smi"),
        "uninstaller": os.path.exists("/usr/bin/nvidia-uninstall"),
        "kernel_log": "" if loaded else evidence.kernel_lines(),
        "persistenced": dict(units.get(daemon, {}), commands=exec_lines(daemon)),
        "fabric_manager": units.get(fabric, {}),
        "toolkit_config": None if settings is None else redact.toml(settings, _is_public),
    }


def _is_public(path: List[str]) -> bool:
    return bool(path) and path[-1] in PUBLIC_KEYS


# Run as root, nvidia-smi makes the nodes that are missing, which would hide that they were.
FIRST_SECTIONS = {"devices": devices.collect}
SECTIONS = {"driver": collect, "building": building.collect}
