"""The GPUs: on the bus, through the driver, and in use."""

import glob
import os
import re
from typing import Dict, List, Optional, Tuple

from provisioner.remote import boot_unit, evidence, gpu_users, pci
from provisioner.remote.boot_files import boot_file_with
from provisioner.remote.shell import TIMED_OUT, Output, Reply, read, read_bytes, run

FIELDS = "index,pci.bus_id,name,driver_version,compute_cap,persistence_mode,mig.mode.current"
# Without persistence mode, one call takes some three seconds per GPU.
SMI_SECONDS = 45
CORRUPT_INFOROM = 14  # its exit code when it has answered all the same
ABSENT = r"\[?(N/A|Not Supported)\]?"  # in place of a value that a GPU does not have
_CHECKSUM, _FIRST_BRANCH_WITH_CHECKSUM = "inforom.checksum_validation", 575
_FIRST_BLACKWELL = "0x2900"  # the lowest device id
MAKES_INSTANCES = r"mig-(parted|manager)|\bmig\b.* (-cgi|--create-gpu-instance)"
# The profile and the UUID of each MIG device, by its GPU's index.
MigDevices = Dict[str, List[Tuple[str, str]]]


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


def smi(peer_to_peer: bool = False, needs_banner: bool = True, lists_mig: bool = True) -> Reply:
    """Unless it `needs_banner`, the plain table is read only if it may warn of an infoROM."""
    result: Reply = {"holders": gpu_users.holders()}
    # Run as root, nvidia-smi loads the module if it can, and the probe must change nothing.
    version = read("/proc/driver/nvidia/version")
    if version is None:
        return result
    fields = [*FIELDS.split(","), "compute_mode"]
    if not needs_banner and _branch(version) >= _FIRST_BRANCH_WITH_CHECKSUM:
        fields.append(_CHECKSUM)
    answer, checksums = _without_checksums(query(fields))
    result["query"] = answer._asdict()
    if not _all_answer(answer):
        result["kernel_log"] = evidence.kernel_lines()
    if answer.rc not in (0, CORRUPT_INFOROM):
        return result
    # No checksum was asked for if the banner is needed, or the driver is too old to have one.
    is_inforom_sound = bool(checksums) and set(checksums) <= {"valid", "[N/A]"}
    if not is_inforom_sound:
        table = run(["nvidia-smi"], SMI_SECONDS)
        if table.rc == TIMED_OUT:
            return dict(result, query=table._asdict())
        result.update(from_table(table))
    if _has_mig(answer.out):
        if lists_mig:
            result["instances"] = without_uuids(run(["nvidia-smi", "-L"], SMI_SECONDS))
        result["instances_maker"] = boot_file_with(MAKES_INSTANCES, but=boot_unit.MIG.name)
    if peer_to_peer:
        result["p2p"] = run(["nvidia-smi", "topo", "-p2p", "r"], SMI_SECONDS).out
    return result


def _branch(version_file: str) -> int:
    found = re.search(r" (\d{3})\.\d+", version_file)
    return int(found.group(1)) if found else 0


def _without_checksums(answer: Output) -> Tuple[Output, List[str]]:
    """Takes that last column out, since an error in it does not mean that its GPU is lost."""
    if f", {_CHECKSUM}" not in answer.out:
        return answer, []
    row = re.compile(r"(?m)^(\d+, .*), (.*)$")
    table = row.sub(r"\1", answer.out.replace(f", {_CHECKSUM}", ""))
    return answer._replace(out=table), [checksum for _, checksum in row.findall(answer.out)]


def query(fields: List[str]) -> Output:
    """An older driver refuses the whole query for one field, as 470 does for compute_cap."""
    done = run(["nvidia-smi", "--query-gpu=" + ",".join(fields), "--format=csv"], SMI_SECONDS)
    unknown = re.findall(r'Field "([^"]+)" is not a valid field', done.out + done.err)
    known = [field for field in fields if field not in unknown]
    return query(known) if done.rc and known != fields else done


def rows(text: str) -> Tuple[List[Dict[str, str]], List[str]]:
    """The rows of a query that starts with `index`, without N/A values; and all other lines."""
    header: List[str] = []
    table, others = [], []
    for line in filter(None, map(str.strip, text.splitlines())):
        cells = [cell.strip() for cell in line.split(", ")]
        if cells[0] == "index":
            header = [cell.split(" [")[0] for cell in cells]
        elif len(cells) == len(header) and cells[0].isdigit():
            values = {k: v for k, v in zip(header, cells) if not re.fullmatch(ABSENT, v)}
            faults = [value for value in values.values() if re.fullmatch(r"\[.*\]|ERR!", value)]
            if faults:
                others.append(f"GPU {cells[0]} reports {faults[0]}")
            else:
                table.append(values)
        else:
            others.append(line)
    return table, others


def query_by_address(fields: List[str]) -> Tuple[Dict[str, Dict[str, Optional[str]]], str]:
    """Each GPU's index and fields, with None where it has none; and what was said in its place."""
    if not os.path.exists("/proc/driver/nvidia/version"):
        return {}, "the driver is not loaded"
    done = query(["index", "pci.bus_id", *fields])
    table, others = rows(f"{done.out}\n{done.err}")
    gpus = {
        pci.as_in_sysfs(row["pci.bus_id"]): {name: row.get(name) for name in ["index", *fields]}
        for row in table
        if "pci.bus_id" in row
    }
    return gpus, "; ".join(evidence.quoted(others[:2]))


def as_argument(printed: str) -> str:
    """A value as nvidia-smi takes it, from the value as it prints it."""
    if re.fullmatch(r"\d+(\.\d+)? W", printed):
        return f"{float(printed.split()[0]):g}"
    return {"Enabled": "1", "Disabled": "0"}.get(printed, printed.upper())


def mig_devices(listing: str) -> MigDevices:
    """What `nvidia-smi -L` shows below each GPU. Saved facts have no UUIDs."""
    return {
        index: re.findall(r"(?m)^\s+MIG +(\S+)(?:.*\(UUID: (\S+)\))?", below)
        for index, below in re.findall(r"(?m)^GPU (\d+):.*((?:\n[ \t]+.*)*)", listing)
    }


def from_table(table: Output) -> Reply:
    """Only the banner and the warnings: the process list between them is the users' business."""
    lines = table.out.splitlines()
    found: Reply = {"banner": "\n".join(line for line in lines[:4] if "Version" in line)}
    # `-q -x` has no such warning, and exits with 0.
    if table.rc == CORRUPT_INFOROM:
        warning = r"(?m)^WARNING: infoROM is corrupted at gpu ([0-9A-Fa-f]+:\S+)"
        addresses = re.findall(warning, f"{table.out}\n{table.err}")
        found["corrupt_inforom"] = list(map(pci.as_in_sysfs, addresses))
    return found


def _all_answer(answer: Output) -> bool:
    gpus = [path for path in pci.devices(pci.NVIDIA) if pci.is_gpu(path)]
    return not answer.rc and len(re.findall(r"(?m)^\d+, ", answer.out)) >= len(gpus)


def _has_mig(table: str) -> bool:
    return any(row.get("mig.mode.current") == "Enabled" for row in rows(table)[0])


def without_uuids(listing: Output) -> Optional[str]:
    """Each GPU with its MIG instances below it. None if `nvidia-smi -L` has failed."""
    return None if listing.rc else re.sub(r" \(UUID: .*", "", listing.out)


SECTIONS = {"pci": bus, "smi": smi}
