"""Fabric Manager's settings, and the state of each GPU's fabric."""

import os
import re
import shutil
from typing import Dict

from provisioner.components.gpus.probe import SMI_SECONDS
from provisioner.remote import pci
from provisioner.remote.shell import Output, Reply, read, run
from provisioner.remote.units import show

UNIT = "nvidia-fabricmanager.service"
SOCKET_FOLDER = "/etc/tmpfiles.d/provisioner-fabric.conf"
MODULES_FILE = "/etc/modules-load.d/provisioner-fabric.conf"
MODE = "FABRIC_MODE"
SOCKET = "FM_CMD_UNIX_SOCKET_PATH"
# GB200 and GB300. Their NVSwitches, and Fabric Manager, are in other trays of the rack.
RACK_GPUS = (0x2941, 0x31C2)


def collect(with_health: bool = False) -> Reply:
    """`with_health` says that the section `health` is read too, which has the fabric's state."""
    if not (shutil.which("nv-fabricmanager") and show([UNIT])):
        return _states(with_health) if _has_rack_gpu() else {}
    path = config_path()
    text = read(path)
    values = settings(text or "")
    return {
        "config": path,
        "settings": None if text is None else values,
        "listens": os.path.exists(values.get(SOCKET, "")),
        "socket_folder": read(SOCKET_FOLDER),
        "has_umad": os.path.exists(MODULES_FILE) and not needs_umad_now(),
        **_states(with_health),
    }


def _states(with_health: bool) -> Reply:
    if not os.path.exists("/proc/driver/nvidia/version"):
        return {}
    return {"is_in_health": True} if with_health else {"query": query()._asdict()}


def needs_umad_now() -> bool:
    """Whether ib_umad has to be loaded into the running kernel.

    Without the driver it does not: a reboot is due, and this kernel may not even have the module.
    """
    is_loaded = os.path.exists("/proc/driver/nvidia/version")
    return is_loaded and not os.path.exists("/sys/module/ib_umad")


def _has_rack_gpu() -> bool:
    ids = {hex(device) for device in RACK_GPUS}
    return any(pci.attribute(path, "device") in ids for path in pci.devices(pci.NVIDIA))


def config_path() -> str:
    unit = re.sub(r"(?m)^\s*[#;].*", "", run(["systemctl", "cat", UNIT]).out)
    named = re.findall(r"(?:\s-c|--config|--fm-config-file|FM_CONFIG_FILE)[= ]\"?(/\S+\.cfg)", unit)
    return str(named[-1]) if named else "/usr/share/nvidia/nvswitch/fabricmanager.cfg"


def settings(text: str) -> Dict[str, str]:
    return dict(re.findall(rf"(?m)^({MODE}|{SOCKET})=[ \t]*(\S*)", text))


def query() -> Output:
    fields = "--query-gpu=index,fabric.state,fabric.status"
    return run(["nvidia-smi", fields, "--format=csv"], SMI_SECONDS)


SECTIONS = {"fabric": collect}
