"""The faults of the node's GPUs, and what a reset or a boot does to them."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import kernel_log
from machine import hardware

FILE = Path("/etc/lab/faults.json")
# What can end a fault, weakest first. Each also ends what the weaker ones do.
CURES = ("reset", "boot", "service")


class Fault(NamedTuple):
    name: str
    gpu: int
    until: str
    value: str = ""
    is_over: bool = False  # it is kept, since a GPU's lifetime counters remember it


def load() -> list[Fault]:
    if not FILE.exists():
        return []
    return [Fault(**fields) for fields in json.loads(FILE.read_text())]


def save(faults: list[Fault]) -> None:
    draft = FILE.with_suffix(".new")
    draft.write_text(json.dumps([fault._asdict() for fault in faults]))
    draft.replace(FILE)


def add(fault: Fault) -> None:
    save([*load(), fault])
    _log(fault)


def treat(cure: str, gpus: Collection[int]) -> None:
    """Ends the faults of these GPUs that the cure is strong enough for."""
    before = load()
    after = []
    for fault in before:
        if fault.gpu in gpus and CURES.index(fault.until) <= CURES.index(cure):
            after.append(fault._replace(is_over=True))
        else:
            after.append(fault)
    if after != before:
        save(after)


def strike_again(gpus: Collection[int]) -> None:
    """The driver has started these GPUs, and meets the faults that are left."""
    for fault in load():
        if fault.gpu in gpus and not fault.is_over:
            _log(fault)


def _log(fault: Fault) -> None:
    if fault.name == "xid":
        device = hardware()["gpus"][fault.gpu]["address"].removesuffix(".0")
        kernel_log.log(f"NVRM: Xid (PCI:{device}): {fault.value}")
