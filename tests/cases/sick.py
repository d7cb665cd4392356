"""Changes to the healthy node's probe that make its GPUs sick, by way of the node's own parsers."""

from provisioner.components.health.probe import kernel_log
from tests.cases.healthy import Replacement, merged, planned

GPUS = FIRST, SECOND, _, _ = [f"0000:{bus}:00.0" for bus in (17, 27, 37, 47)]
NOW = "2026-12-26T08:55:36Z"
BOOT_ID = "24dbcf3c-751f-4536-b78d-cbef0ab2a5fc"
# For `sick`: a board with an NVSwitch, whose Fabric Manager is not our concern.
_SWITCH = {
    "vendor": "0x10de",
    "device": "0x1af1",
    "class": "0x068000",
    "config": "de10",
    "driver": "",
}
WITH_SWITCHES = {
    "probe": {"pci": {"devices": {"0000:06:00.0": _SWITCH}}},
    "settings": {"fabric_manager": {"enabled": False}, "gpus": {"count": 4}},
}


def xid(code, stamp=2.0, gpu=FIRST, rest="a fault"):
    return f"[{stamp:12.6f}] NVRM: Xid (PCI:{gpu.removesuffix('.0')}): {code}, {rest}\n"


def sick(log="", values=None, record=None, settings=None, probe=None, gpu=FIRST):
    """The plan for a node with this kernel log, these values of one GPU, and this record."""
    health = {"log": {"events": kernel_log.events_in(log)}, "record": record}
    if values:
        health["smi"] = {"gpus": {gpu: values}}
    return planned(merged({"health": health}, probe or {}), settings)


def exactly(values):
    return Replacement("exactly", values)


def errors(plan):
    return sorted(finding.id for finding in plan.findings if finding.severity == "error")


def only(plan, id):
    (finding,) = [each for each in plan.findings if each.id == id]
    return finding


def steps(plan):
    return [change.fix.step for change in plan.changes]
