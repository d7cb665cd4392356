"""The driver as loaded, its library and daemon, and the toolkit's settings."""

import os
import re
import shutil

from .. import redact
from ..shell import Reply, must, read, run, tail
from .units import exec_lines, show


def collect() -> Reply:
    loaded = read("/proc/driver/nvidia/version")
    libraries = re.findall(
        r"libnvidia-ml\.so\.1 \([^)]*64[^)]*\) => (\S+)", must(["ldconfig", "-p"])
    )
    toolkit = read("/etc/nvidia-container-runtime/config.toml")
    daemon, fabric = "nvidia-persistenced.service", "nvidia-fabricmanager.service"
    units = show([daemon, fabric])
    return {
        "loaded": loaded,
        "libraries": [os.path.realpath(path) for path in libraries if os.path.exists(path)],
        "smi": shutil.which("nvidia-smi"),
        "uninstaller": os.path.exists("/usr/bin/nvidia-uninstall"),
        "kernel_log": "" if loaded else _kernel_log(),
        "persistenced": dict(units.get(daemon, {}), commands=exec_lines(daemon)),
        "fabric_manager": units.get(fabric, {}),
        "toolkit_config": toolkit and redact.toml(toolkit, lambda path: path[-1:] == ["runtimes"]),
    }


def _kernel_log() -> str:
    lines = run(["dmesg", "--notime"]).out.splitlines()
    return tail("\n".join(x for x in lines if re.search("NVRM|module .*is rejected", x)), 3)
