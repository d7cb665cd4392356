"""The GPUs: on the bus, through the driver, and in use."""

import csv
import glob
import os
import re
from typing import Dict, List, Optional

from provisioner.remote import evidence, gpu_users, pci
from provisioner.remote.boot_files import boot_file_with
from provisioner.remote.shell import TIMED_OUT, Output, Reply, read_bytes, run

FIELDS = "index,pci.bus_id,name,driver_version,compute_cap,persistence_mode,mig.mode.current"
# Without persistence mode, one call takes some three seconds per GPU.
SMI_SECONDS = 45
CORRUPT_INFOROM = 14  # its exit code when it has answered all the same
_FIRST_BLACKWELL = "0x2900"  # the lowest device id
_MAKES_INSTANCES = r"mig-(parted|manager)|\bmig\b.* (-cgi|--create-gpu-instance)"


def bus() -> Reply:
    # A virtual function is no device of its own.
    paths = [
        path
        for path in pci.devices(pci.NVIDIA, pci.MELLANOX)
        if not os.path.exists(path + "/physfn")
    ]
    devices = {os.path.basename(path): _described(path) for path in paths}
    # NVLink 5 switches are not on the PCI bus, but are managed through adapters that are.
    adapters = []
    if any(
        pci.is_gpu(path) and pci.attribute(path, "device") >= _FIRST_BLACKWELL for path in paths
    ):
        adapters = [path for path in paths if pci.attribute(path, "vendor") == pci.MELLANOX]
    return {
        "devices": devices,
        "rdma": bool(glob.glob("/sys/class/infiniband/*")),
        "switch_managers": sum(map(_manages_switches, adapters)),
    }


def _described(device: str) -> Dict[str, str]:
    return {
        "vendor": pci.attribute(device, "vendor"),
        "device": pci.attribute(device, "device"),
        "class": pci.attribute(device, "class"),
        "config": (read_bytes(device + "/config", 2) or b"").hex(),
        "driver": pci.bound_driver(device),
    }


def _manages_switches(adapter: str) -> bool:
    try:
        return b"SW_MNG" in (read_bytes(adapter + "/vpd", 4096) or b"")
    except OSError:
        return False


def smi(peer_to_peer: bool = False) -> Reply:
    result: Reply = {"holders": gpu_users.holders()}
    # Run as root, nvidia-smi loads the module if it can, and the probe must change nothing.
    if os.path.exists("/proc/driver/nvidia/version"):
        answer = query([*FIELDS.split(","), "compute_mode"])
        result["query"] = answer._asdict()
        if not _all_answer(answer):
            result["kernel_log"] = evidence.kernel_lines()
        if answer.rc in (0, CORRUPT_INFOROM):
            # Only the banner: the process list below it is the users' business.
            table = run(["nvidia-smi"], SMI_SECONDS)
            if table.rc == TIMED_OUT:
                return dict(result, query=table._asdict())
            lines = table.out.splitlines()
            result["banner"] = "\n".join(line for line in lines[:4] if "Version" in line)
            result.update(troubles_in(table))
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


def troubles_in(table: Output) -> Dict[str, List[str]]:
    """The GPUs for which the plain table shows `ERR!`, and those whose infoROM it warns of.

    Only that table is followed by the warning: `-q -x` says nothing, and exits with 0.
    """
    above_processes = table.out.partition("Processes:")[0]
    _, *pieces = re.split(r"\| +([0-9A-F]{4,8}:[0-9A-F]{2}:[0-9A-F]{2}\.\d) ", above_processes)
    erring = [address for address, rest in zip(pieces[::2], pieces[1::2]) if "ERR!" in rest]
    corrupt = []
    if table.rc == CORRUPT_INFOROM:
        warning = r"(?m)^WARNING: infoROM is corrupted at gpu ([0-9A-Fa-f]+:\S+)"
        corrupt = re.findall(warning, f"{table.out}\n{table.err}")
    found = {"silent_sensors": erring, "corrupt_inforom": corrupt}
    return {name: list(map(pci.as_in_sysfs, each)) for name, each in found.items() if each}


def _all_answer(answer: Output) -> bool:
    gpus = [path for path in pci.devices(pci.NVIDIA) if pci.is_gpu(path)]
    return not answer.rc and len(re.findall(r"(?m)^\d+, ", answer.out)) >= len(gpus)


def _has_mig(table: str) -> bool:
    rows = csv.DictReader(table.splitlines(), skipinitialspace=True)
    return any(row.get("mig.mode.current") == "Enabled" for row in rows)


def _listing() -> Optional[str]:
    """Each GPU with its MIG instances below it. None if they cannot be listed."""
    done = run(["nvidia-smi", "-L"], SMI_SECONDS)
    return None if done.rc else re.sub(r" \(UUID: .*", "", done.out)


SECTIONS = {"pci": bus, "smi": smi}
