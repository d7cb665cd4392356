"""Nodes whose GPUs report what a test says, assessed by the real components."""

from functools import cache

from provisioner.components.facts import parse
from provisioner.components.health.probe.kernel_log import events_in
from provisioner.components.node import Node
from provisioner.plan.plan import assess
from provisioner.status import Status
from tests.cases.healthy import merged
from tests.unit.world import HEALTHY

WIDTH = "pci/pci_gpu_link_info/link_widths/current_link_width"
POWER = "gpu_power_readings/current_power_limit"
ECC = "ecc_mode/current_ecc"
IDLE = {"performance_state": "P8"}
MIG = {"mig_mode/current_mig": "Enabled"}
NARROW = {WIDTH: "8x"}
REMAP_FAILED = {"remapped_rows/remapped_row_failure": "Yes"}
_SWITCH = {"vendor": "0x10de", "device": "0x1af1", "class": "0x068000", "config": "de10"}


def address(slot):
    return f"0000:{slot + 1:x}7:00.0"


def xid(slot, code=48, seconds=100):
    """A line of dmesg."""
    return f"[{seconds:5}.000000] NVRM: Xid (PCI:{address(slot)[:-2]}): {code}, pid=7, an error\n"


def reply(gpus=({},) * 4, number=1, log="", nvswitches=0):
    """The healthy probe, with these values on its GPUs. The key `nvlinks` gives the active links.

    `number` tells the node's serials and its boot from those of other nodes.
    """
    usual = HEALTHY["health"]["smi"]["gpus"][address(0)]
    reports, links, rows = {}, {}, HEALTHY["smi"]["query"]["out"].splitlines()[:1]
    row = HEALTHY["smi"]["query"]["out"].splitlines()[1].split(", ", 2)[2]
    for slot, values in enumerate(gpus):
        uuid, own = f"GPU-{number}-{slot}", dict(values)
        if (active := own.pop("nvlinks", 0)) is not None:
            links[uuid] = {"listed": active, "active": active}
        reports[address(slot)] = {**usual, "serial": f"165{number:08}{slot:02}", "uuid": uuid} | own
        rows.append(f"{slot}, 0000{address(slot)}, {row}")
    devices = dict.fromkeys(reports, HEALTHY["pci"]["devices"][address(0)])
    devices |= {f"0000:f{each}:00.0": {**_SWITCH, "driver": ""} for each in range(nvswitches)}
    file = HEALTHY["devices"]["nodes"]["/dev/nvidia0"]
    changes = {
        "host": {"boot_id": f"boot-{number}"},
        "state": {"gpus": list(reports)},
        "smi": {"query": {"out": "\n".join(rows)}},
        "devices": {"nodes": {f"/dev/nvidia{slot}": file for slot in range(len(reports))}},
        "health": {"log": {"events": events_in(log)}},
    }
    raw = merged(HEALTHY, changes)
    raw["pci"] = {**raw["pci"], "devices": devices}
    raw["health"]["smi"] = {"gpus": reports, "error": "", "nvlinks": links}
    return raw


@cache
def _declared():
    return Node(name="", driver={"version": "580"})


def node(name, **settings):
    if not settings:
        return _declared().model_copy(update={"name": name})
    return Node(name=name, **{"driver": {"version": "580"}, **settings}).with_owner_defaults()


def assessed(name, raw, **settings):
    declared, facts = node(name, **settings), parse(raw)
    return Status(declared, facts=facts, plan=assess(declared, facts))
