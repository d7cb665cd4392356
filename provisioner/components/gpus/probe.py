"""The GPUs: on the bus, through the driver, and in use."""

import csv
import glob
import os
import re
from contextlib import suppress
from typing import Dict, List, Optional

from provisioner.remote import evidence
from provisioner.remote.boot_files import boot_file_with
from provisioner.remote.shell import TIMED_OUT, Output, Reply, read, read_bytes, run

FIELDS = "index,pci.bus_id,name,driver_version,compute_cap,persistence_mode,mig.mode.current"
# Without persistence mode, one call takes some three seconds per GPU.
SMI_SECONDS = 45
_MAKES_INSTANCES = r"mig-(parted|manager)|\bmig\b.* (-cgi|--create-gpu-instance)"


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
                "driver": _bound(path),
            }
    # NVLink 5 switches are not on the PCI bus, but are managed through adapters that are.
    blackwell = any(d["class"][:4] == "0x03" and d["device"] >= "0x2900" for d in devices.values())
    adapters = [address for address, d in devices.items() if blackwell and d["vendor"] == "0x15b3"]
    return {
        "devices": devices,
        "rdma": bool(glob.glob("/sys/class/infiniband/*")),
        "switch_managers": sum(map(_manages_switches, adapters)),
    }


def _bound(device: str) -> str:
    link = device + "/driver"
    return os.path.basename(os.readlink(link)) if os.path.islink(link) else ""


def _manages_switches(adapter: str) -> bool:
    try:
        return b"SW_MNG" in (read_bytes(f"/sys/bus/pci/devices/{adapter}/vpd", 4096) or b"")
    except OSError:
        return False


def smi(peer_to_peer: bool = False) -> Reply:
    result: Reply = {"holders": holders()}
    # Run as root, nvidia-smi loads the module if it can, and the probe must change nothing.
    if os.path.exists("/proc/driver/nvidia/version"):
        answer = query([*FIELDS.split(","), "compute_mode"])
        result["query"] = answer._asdict()
        if not _all_answer(answer):
            result["kernel_log"] = evidence.kernel_lines()
        if answer.rc == 0:
            # Only the banner: the process list below it is the users' business.
            table = run(["nvidia-smi"], SMI_SECONDS)
            if table.rc == TIMED_OUT:
                return dict(result, query=table._asdict())
            lines = table.out.splitlines()
            result["banner"] = "\n".join(line for line in lines[:4] if "Version" in line)
            if _has_mig(answer.out):
                result["instances"] = _listing()
                result["instances_maker"] = boot_file_with(_MAKES_INSTANCES)
            if peer_to_peer:
                result["p2p"] = run(["nvidia-smi", "topo", "-p2p", "r"], SMI_SECONDS).out
    return result


def query(fields: List[str]) -> Output:
    """An older driver refuses the whole query for one field, as 470 does for compute_cap."""
    done = run(["nvidia-smi", "--query-gpu=" + ",".join(fields), "--format=csv"], SMI_SECONDS)
    unknown = re.findall(r'Field "([^"]+)" is not a valid field', done.out + done.err)
    known = [field for field in fields if field not in unknown]
    return query(known) if done.rc and known != fields else done


def _all_answer(answer: Output) -> bool:
    gpus = [
        path
        for path in glob.glob("/sys/bus/pci/devices/*")
        if read(path + "/vendor") == "0x10de\n" and (read(path + "/class") or "").startswith("0x03")
    ]
    return not answer.rc and len(re.findall(r"(?m)^\d+, ", answer.out)) >= len(gpus)


def _has_mig(table: str) -> bool:
    rows = csv.DictReader(table.splitlines(), skipinitialspace=True)
    return any(row.get("mig.mode.current") == "Enabled" for row in rows)


def _listing() -> Optional[str]:
    """Each GPU with its MIG instances below it. None if they cannot be listed."""
    done = run(["nvidia-smi", "-L"], SMI_SECONDS)
    return None if done.rc else re.sub(r" \(UUID: .*", "", done.out)


def holders() -> Dict[str, str]:
    """Processes with a GPU open. Unlike nvidia-smi's list, this works under a broken driver."""
    found: Dict[str, str] = {}
    passed_through = _vfio_files()
    if not (passed_through or os.path.exists("/sys/module/nvidia")):
        return found
    gpu = re.compile(r"/dev/(%s)( \(deleted\))?$" % "|".join([r"nvidia\d+", *passed_through]))
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            links = (_target(f"/proc/{pid}/fd/{fd}") for fd in os.listdir(f"/proc/{pid}/fd"))
            if any(map(gpu.search, links)):
                found[pid] = (read(f"/proc/{pid}/comm") or "").strip()
    return found


def _vfio_files() -> List[str]:
    """Under /dev, what a virtual machine holds open to use one of the GPUs."""
    files = []
    for path in glob.glob("/sys/bus/pci/devices/*"):
        if "vfio" in _bound(path) and (read(path + "/vendor") or "").strip() == "0x10de":
            files.append("vfio/" + os.path.basename(_target(path + "/iommu_group")))
            files += ["vfio/devices/" + p.split("/")[-1] for p in glob.glob(path + "/vfio-dev/*")]
    return files


def _target(link: str) -> str:
    try:
        return os.readlink(link)
    except OSError:
        return ""


SECTIONS = {"pci": pci, "smi": smi}
