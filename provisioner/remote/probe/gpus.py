"""The GPUs: on the bus, through the driver, and in use."""

import glob
import os
import re
from contextlib import suppress
from typing import Dict

from ..shell import TIMED_OUT, Reply, read, read_bytes, run

FIELDS = "index,pci.bus_id,name,driver_version,compute_cap,persistence_mode,mig.mode.current"
# Without persistence mode, one call takes some three seconds per GPU.
SMI_SECONDS = 45


def pci() -> Reply:
    devices = {}
    for path in sorted(glob.glob("/sys/bus/pci/devices/*")):
        vendor = (read(path + "/vendor") or "").strip()
        if vendor in ("0x10de", "0x15b3") and not os.path.exists(path + "/physfn"):
            devices[os.path.basename(path)] = {
                "vendor": vendor,
                "device": (read(path + "/device") or "").strip(),
                "class": (read(path + "/class") or "").strip(),
                "config": (read_bytes(path + "/config", 2) or b"").hex(),
            }
    adapters = glob.glob("/sys/class/infiniband/*")
    # NVLink 5 switches are not on the PCI bus, but are managed through such an adapter.
    blackwell = any(d["class"][:4] == "0x03" and d["device"] >= "0x2900" for d in devices.values())
    managers = sum(_manages_switches(path) for path in adapters) if blackwell else 0
    return {"devices": devices, "rdma": bool(adapters), "switch_managers": managers}


def _manages_switches(adapter: str) -> bool:
    try:
        return b"SW_MNG" in (read_bytes(adapter + "/device/vpd", 4096) or b"")
    except OSError:
        return False


def smi(peer_to_peer: bool) -> Reply:
    result: Reply = {"holders": holders()}
    # Run as root, nvidia-smi loads the module if it can, and the probe must change nothing.
    if os.path.exists("/proc/driver/nvidia/version"):
        query = run(["nvidia-smi", "--query-gpu=" + FIELDS, "--format=csv"], SMI_SECONDS)
        result["query"] = query._asdict()
        if query.rc == 0:
            # Only the banner: the process list below it is the users' business.
            table = run(["nvidia-smi"], SMI_SECONDS)
            if table.rc == TIMED_OUT:
                return dict(result, query=table._asdict())
            lines = table.out.splitlines()
            result["banner"] = "\n".join(line for line in lines[:4] if "Version" in line)
            if peer_to_peer:
                result["p2p"] = run(["nvidia-smi", "topo", "-p2p", "r"], SMI_SECONDS).out
    return result


def holders() -> Dict[str, str]:
    """Processes with a GPU open. Unlike nvidia-smi's list, this works under a broken driver."""
    found: Dict[str, str] = {}
    if not os.path.exists("/sys/module/nvidia"):
        return found
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            if any(_is_gpu(f"/proc/{pid}/fd/{fd}") for fd in os.listdir(f"/proc/{pid}/fd")):
                found[pid] = (read(f"/proc/{pid}/comm") or "").strip()
    return found


def _is_gpu(link: str) -> bool:
    try:
        return bool(re.search(r"/dev/nvidia\d+( \(deleted\))?$", os.readlink(link)))
    except OSError:
        return False
