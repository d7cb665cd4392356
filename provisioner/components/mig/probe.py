"""Each GPU's MIG layout, and who makes it. nvidia-smi runs only where `mig` is or was in use."""

import os
import re
from collections import Counter
from typing import Set

from provisioner.components.gpus.probe import (
    MAKES_INSTANCES,
    SMI_SECONDS,
    MigDevices,
    mig_devices,
    query_by_address,
    without_uuids,
)
from provisioner.components.mig.actions import record
from provisioner.components.passthrough.probe import specs
from provisioner.remote import boot_unit, journal, units
from provisioner.remote.boot_files import others_commands
from provisioner.remote.shell import Reply, read, run

MANAGER = "nvidia-mig-manager.service"
_FIELDS = ["memory.total", "mig.mode.current", "mig.mode.pending"]


def collect(is_wanted: bool = False) -> Reply:
    ours = record.load()
    return {
        "record": ours,
        "boot_fault": boot_unit.MIG.fault(record.boot_script(ours)),
        "stopped_units": record.STOPPED.owed(),
        "has_manager": _has_manager(),
        "has_other_maker": is_wanted and _is_made_by_another(),
        "reading": read_gpus() if is_wanted or ours else None,
    }


def _has_manager() -> bool:
    """Its service ends once it has applied a layout, so what counts is that it is enabled."""
    is_masked = os.path.realpath(os.path.join(boot_unit.UNITS, MANAGER)) == os.devnull
    return bool(units.boot_links(MANAGER, folder=boot_unit.UNITS)) and not is_masked


def read_gpus() -> Reply:
    rows, error = query_by_address(_FIELDS)
    devices: MigDevices = {}
    reply: Reply = {}
    if any(row["mig.mode.current"] == "Enabled" for row in rows.values()):
        listing = run(["nvidia-smi", "-L"], SMI_SECONDS)
        devices = mig_devices(listing.out)
        reply["instances"] = without_uuids(listing)
        error = error or (listing.tail(2) if listing.rc else "")
    gpus = {}
    for address, row in rows.items():
        layout = None
        if row["mig.mode.current"] == "Enabled":
            if row["index"] not in devices:
                error = error or "`nvidia-smi -L` does not list it"
                continue
            layout = dict(Counter(profile for profile, _ in devices[row["index"]]))
        memory = re.match(r"\d+", row["memory.total"] or "")
        gpus[address] = {
            "has_mig": row["mig.mode.current"] is not None,
            "layout": layout,
            "is_pending_on": row["mig.mode.pending"] == "Enabled",
            "memory": int(memory.group()) if memory else None,
        }
    stale = [path for path in specs() if gpus and _is_stale(path, devices)]
    return dict(reply, gpus=gpus, error=error, stale_specs=stale)


def _is_made_by_another() -> bool:
    """Whether a boot runs a command that makes instances. A unit's `After=` makes none."""
    commands = others_commands(boot_unit.MIG.name)
    return any(re.search(MAKES_INSTANCES, line) for _, line in commands)


def _is_stale(spec: str, devices: MigDevices) -> bool:
    """Whether a CDI spec has other MIG devices than the GPUs have."""
    names: Set[str] = set(re.findall(r"""\bname"?: *["']?([\w:/-]+)""", read(spec) or ""))
    uuids = {name for name in names if name.startswith("MIG-")}
    if uuids:
        return uuids != {uuid for listed in devices.values() for _, uuid in listed}
    # The toolkit can name them 0:1 or mig0:1 instead. Another layout may have the same names.
    numbered = {name.replace("mig", "") for name in names if re.fullmatch(r"(mig)?\d+:\d+", name)}
    wanted = {f"{gpu}:{n}" for gpu, listed in devices.items() for n in range(len(listed))}
    ours = os.path.join(journal.FOLDER, record.FILE)
    is_older = os.path.exists(ours) and os.path.getmtime(spec) < os.path.getmtime(ours)
    return numbered != wanted or (bool(wanted) and is_older)


SECTIONS = {"mig": collect}
