"""The saved facts of a fleet whose nodes differ, made from those of one converged lab node.

No two nodes have the same identifiers, readings or history. There are three kinds of hardware,
each with two kernels and two drivers, and a share of the nodes has drift or a fault.
"""

import json
import random
import re
import uuid
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from provisioner.components.health.probe.kernel_log import events_in
from provisioner.plan import saved_facts

Reply = dict[str, Any]

NODES_IN_A_RACK = 20
SHARE_WITH_TROUBLE = 0.1
OLDER_DRIVER, OLDER_KERNEL = "580.95.05", "6.8.0-87"
_NVSWITCH = {"device": "0x22a3", "class": "0x068000", "driver": "nvidia-nvswitch"}
_INFINIBAND = {"vendor": "0x15b3", "device": "0x1021", "class": "0x020700", "driver": "mlx5_core"}


@dataclass(frozen=True)
class Hardware:
    group: str
    model: str
    device: str
    compute_capability: str
    watts: int
    gpus: int
    nvswitches: int = 0


HGX = Hardware("hgx", "NVIDIA H100 80GB HBM3", "0x2330", "9.0", 700, gpus=8, nvswitches=4)
A100 = Hardware("a100", "NVIDIA A100 80GB PCIe", "0x20b5", "8.0", 300, gpus=4)
L4 = Hardware("l4", "NVIDIA L4", "0x27b8", "8.9", 72, gpus=2)
# The racks take these in turn.
RACKS = (HGX, A100, HGX, A100, L4)


def hardware_of(number: int) -> Hardware:
    return RACKS[number // NODES_IN_A_RACK % len(RACKS)]


def name_of(number: int) -> str:
    return f"{hardware_of(number).group}-{number:05}"


def inventory(lab_inventory: str, size: int) -> str:
    """The lab's settings, for nodes that are listed one by one."""
    lines = [lab_inventory.partition("\nnodes:")[0], "groups:"]
    lines += [f"  {kind.group}: {{gpus: {{count: {kind.gpus}}}}}" for kind in (HGX, A100, L4)]
    lines.append("nodes:")
    for number in range(size):
        address, group = f"10.0.{number // 256}.{number % 256}", hardware_of(number).group
        lines.append(f"  {name_of(number)}: {{address: {address}, group: {group}}}")
    return "\n".join(lines) + "\n"


def save(folder: Path, lab_facts: Path, size: int) -> None:
    """The same size gives the same fleet, and a smaller fleet is the start of a larger one."""
    original, _ = saved_facts.load(lab_facts.parent, lab_facts.stem)
    for number in range(size):
        chance = random.Random(number)
        reply: Reply = json.loads(json.dumps(original))
        _fit_hardware(reply, hardware_of(number))
        reply = _with_own_versions(reply, chance)
        _give_identity(reply, chance)
        _give_history(reply, chance)
        _give_work(reply, chance)
        _leave_old_packages(reply, chance)
        if chance.random() < SHARE_WITH_TROUBLE:
            chance.choice(_TROUBLES)(reply, chance)
        saved_facts.save(folder, name_of(number), reply, {})


def _driver_of(reply: Reply) -> str:
    return str(reply["driver"]["libraries"][0].partition(".so.")[2])


def _fit_hardware(reply: Reply, kind: Hardware) -> None:
    addresses = [f"0000:{slot + 1:x}7:00.0" for slot in range(kind.gpus)]
    on_bus = next(iter(reply["pci"]["devices"].values()))
    reply["pci"]["devices"] = {address: on_bus | {"device": kind.device} for address in addresses}
    reply["state"]["gpus"] = addresses

    query = reply["smi"]["query"]
    header, first_row = query["out"].splitlines()[:2]
    cells = dict(zip(header.split(", "), first_row.split(", "), strict=True))
    cells |= {"name": kind.model, "compute_cap": kind.compute_capability}
    rows = [
        ", ".join((cells | {"index": str(slot), "pci.bus_id": f"0000{address}"}).values())
        for slot, address in enumerate(addresses)
    ]
    query["out"] = "\n".join([header, *rows, ""])

    files = reply["devices"]["nodes"]
    gpu_files = {f"/dev/nvidia{slot}": files["/dev/nvidia0"] for slot in range(kind.gpus)}
    others = {path: file for path, file in files.items() if not path[-1].isdigit()}
    reply["devices"]["nodes"] = others | gpu_files

    report = next(iter(reply["health"]["smi"]["gpus"].values())) | {
        "product_name": kind.model,
        "gpu_power_readings/current_power_limit": f"{kind.watts}.00 W",
        "gpu_power_readings/default_power_limit": f"{kind.watts}.00 W",
    }
    if kind.nvswitches:
        report |= {"fabric/state": "Completed", "fabric/status": "Success"}
        for slot in range(kind.nvswitches):
            reply["pci"]["devices"][f"0000:0{slot + 5}:00.0"] = on_bus | _NVSWITCH
        for slot in range(kind.gpus):
            reply["pci"]["devices"][f"0000:{slot + 1:x}8:00.0"] = on_bus | _INFINIBAND
        _install_fabric_manager(reply)
    reply["health"]["smi"]["gpus"] = {address: dict(report) for address in addresses}


def _install_fabric_manager(reply: Reply) -> None:
    driver = _driver_of(reply)
    package = f"nvidia-fabricmanager-{driver.partition('.')[0]}"
    reply["packages"]["listing"] += f"\nhi |{package}|amd64|{driver}-0ubuntu0.24.04.1"
    reply["packages"]["depends"][package] = []
    reply["state"]["holds"].append(package)
    reply["driver"]["fabric_manager"] = reply["driver"]["persistenced"] | {
        "Id": "nvidia-fabricmanager.service",
        "UnitFileState": "enabled",
        "commands": ["/usr/bin/nv-fabricmanager"],
    }
    reply["fabric"] = {
        "config": "/usr/share/nvidia/nvswitch/fabricmanager.cfg",
        "settings": {"FABRIC_MODE": "0"},
        "is_in_health": True,
    }


def _with_own_versions(reply: Reply, chance: random.Random) -> Reply:
    """A quarter of the nodes have the older driver, and a quarter the older kernel."""
    text = json.dumps(reply)
    if chance.random() < 0.25:
        text = text.replace(_driver_of(reply), OLDER_DRIVER)
    if chance.random() < 0.25:
        text = text.replace(reply["kernel"]["running"].removesuffix("-generic"), OLDER_KERNEL)
    changed: Reply = json.loads(text)
    return changed


def _uuid(chance: random.Random) -> str:
    return str(uuid.UUID(bytes=chance.randbytes(16), version=4))


def _give_identity(reply: Reply, chance: random.Random) -> None:
    reply["host"]["boot_id"] = _uuid(chance)
    reply["packages"]["fingerprint"] = chance.randbytes(32).hex()
    # The id of each of GRUB's entries ends with the UUID of the root file system.
    kernel, disk = reply["kernel"], _uuid(chance)
    kernel["grub_menu"] = re.sub(r"('gnulinux-[^']*)'", rf"\1-{disk}'", kernel["grub_menu"])
    smi = reply["health"]["smi"]
    smi["nvlinks"] = {}
    for report in smi["gpus"].values():
        report["uuid"] = f"GPU-{_uuid(chance)}"
        report["serial"] = f"165{chance.randrange(10**10):010}"
        if reply["fabric"]:
            smi["nvlinks"][report["uuid"]] = {"listed": 18, "active": 18}


def _give_history(reply: Reply, chance: random.Random) -> None:
    """Up to the twenty passes that the probe reports, and in some logs the Xids of failed jobs."""
    state = reply["state"]
    now = datetime.fromisoformat(state["now"]) + timedelta(seconds=chance.randrange(600))
    state["now"] = f"{now:%FT%TZ}"
    passes = []
    for age in sorted(chance.sample(range(3600, 10**7), chance.randint(4, 20)), reverse=True):
        started = now - timedelta(seconds=age)
        ended = started + timedelta(seconds=chance.randint(5, 600))
        run = chance.randbytes(8).hex()
        own = {"run": run, "started": f"{started:%FT%TZ}", "ended": f"{ended:%FT%TZ}"}
        passes.append(chance.choice(state["recent"]) | own)
    state["recent"] = passes
    reply["health"]["log"]["booted"] = int(now.timestamp()) - chance.randint(10**5, 10**7)
    if chance.random() < 0.3:
        for _ in range(chance.randint(1, 3)):
            _log_xid(reply, chance, chance.choice((13, 31, 43)))


def _give_work(reply: Reply, chance: random.Random) -> None:
    """Most nodes run a job, with a process on each GPU."""
    is_busy = chance.random() < 0.8
    holders = reply["smi"]["holders"] = {str(chance.randint(900, 4000)): "nvidia-persiste"}
    for report in reply["health"]["smi"]["gpus"].values():
        degrees = chance.randint(55, 80) if is_busy else chance.randint(25, 40)
        report["temperature/gpu_temp"] = f"{degrees} C"
        report["performance_state"] = "P0" if is_busy else "P8"
        if is_busy:
            holders[str(chance.randint(5000, 4_000_000))] = "python3"


def _leave_old_packages(reply: Reply, chance: random.Random) -> None:
    """The tools of up to three earlier kernels, so that few nodes list the same packages."""
    for build in sorted(chance.sample(range(31, 80), chance.randint(0, 3))):
        reply["packages"]["listing"] += f"\nii |linux-tools-6.8.0-{build}|amd64|6.8.0-{build}.1"


def _log_xid(reply: Reply, chance: random.Random, code: int) -> None:
    gpu = chance.choice(reply["state"]["gpus"]).removesuffix(".0")
    stamp, pid = chance.uniform(100, 10**5), chance.randint(5000, 4_000_000)
    line = f"[{stamp:.6f}] NVRM: Xid (PCI:{gpu}): {code}, pid={pid}, name=python3, channel 8\n"
    reply["health"]["log"]["events"] += events_in(line)


def _any_gpu(reply: Reply, chance: random.Random) -> Reply:
    report: Reply = chance.choice(list(reply["health"]["smi"]["gpus"].values()))
    return report


def _release_holds(reply: Reply, _: random.Random) -> None:
    reply["packages"]["listing"] = reply["packages"]["listing"].replace("hi |", "ii |")


def _turn_persistence_off(reply: Reply, _: random.Random) -> None:
    query = reply["smi"]["query"]
    query["out"] = query["out"].replace("Enabled", "Disabled")
    reply["driver"]["persistenced"]["ActiveState"] = "inactive"


def _leave_old_driver_loaded(reply: Reply, _: random.Random) -> None:
    reply["driver"]["loaded"] = reply["driver"]["loaded"].replace(_driver_of(reply), "580.82.07")
    error = "Failed to initialize NVML: Driver/library version mismatch"
    reply["smi"]["query"] = {"rc": 18, "out": error, "err": ""}
    reply["health"]["smi"] = {"gpus": {}, "error": error}


def _log_memory_error(reply: Reply, chance: random.Random) -> None:
    _log_xid(reply, chance, 48)


def _fail_row_remapping(reply: Reply, chance: random.Random) -> None:
    _any_gpu(reply, chance)["remapped_rows/remapped_row_failure"] = "Yes"


def _narrow_a_link(reply: Reply, chance: random.Random) -> None:
    _any_gpu(reply, chance)["pci/pci_gpu_link_info/link_widths/current_link_width"] = "8x"


_TROUBLES = (
    _release_holds,
    _turn_persistence_off,
    _leave_old_driver_loaded,
    _log_memory_error,
    _fail_row_remapping,
    _narrow_a_link,
)
