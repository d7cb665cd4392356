"""Fabric Manager's settings, and the state of each GPU's fabric."""

import os
import re
import shutil
from typing import Dict

from ..shell import Output, Reply, read, run
from .gpus import SMI_SECONDS
from .units import show

UNIT = "nvidia-fabricmanager.service"
SOCKET_FOLDER = "/etc/tmpfiles.d/provisioner-fabric.conf"
MODULES_FILE = "/etc/modules-load.d/provisioner-fabric.conf"
MODE, SOCKET = "FABRIC_MODE", "FM_CMD_UNIX_SOCKET_PATH"


def collect() -> Reply:
    if not (shutil.which("nv-fabricmanager") and show([UNIT])):
        return {}
    path = config_path()
    text = read(path)
    values = settings(text or "")
    return {
        "config": path,
        "settings": None if text is None else values,
        "listens": os.path.exists(values.get(SOCKET, "")),
        "socket_folder": read(SOCKET_FOLDER),
        "has_umad": os.path.exists("/sys/module/ib_umad") and os.path.exists(MODULES_FILE),
        "query": query()._asdict() if os.path.exists("/proc/driver/nvidia/version") else None,
    }


def config_path() -> str:
    unit = re.sub(r"(?m)^\s*[#;].*", "", run(["systemctl", "cat", UNIT]).out)
    named = re.findall(r"(?:\s-c|--config|--fm-config-file|FM_CONFIG_FILE)[= ]\"?(/\S+\.cfg)", unit)
    return str(named[-1]) if named else "/usr/share/nvidia/nvswitch/fabricmanager.cfg"


def settings(text: str) -> Dict[str, str]:
    return dict(re.findall(rf"(?m)^({MODE}|{SOCKET})=[ \t]*(\S*)", text))


def query() -> Output:
    fields = "--query-gpu=index,fabric.state,fabric.status"
    return run(["nvidia-smi", fields, "--format=csv"], SMI_SECONDS)
