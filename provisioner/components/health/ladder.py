"""The next rung for a GPU with faults: a reset, then a reboot, then a person."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import IntEnum

from provisioner.catalog.gpus import architecture
from provisioner.components.facts import Facts
from provisioner.components.health.facts import HealthFacts
from provisioner.components.health.fault import Fault, Remedy
from provisioner.components.health.history import Repair, shown_time
from provisioner.remote.gpu_users import OPERANDS

# A repair counts as tried for this long, and no GPU gets more than so many in that time.
MEMORY = timedelta(days=7)
MAX_REPAIRS = 5

_RESET_SINGLY = ("Ampere", "Ada", "Hopper", "Grace Hopper", "Blackwell or newer")


class Rung(IntEnum):
    RESET = 1
    REBOOT = 2
    POWER_CYCLE = 3
    SERVICE = 4


@dataclass(frozen=True)
class Step:
    rung: Rung
    reason: str = ""  # why no lower rung will do, unless that is in the fault's nature


def next_step(faults: Sequence[Fault], facts: Facts, health: HealthFacts) -> Step:
    """For one device. `faults` are all of its own that a reset or a reboot may mend."""
    step = max((_for_fault(fault, health) for fault in faults), key=lambda step: step.rung)
    if step.rung is Rung.SERVICE:
        return step
    if len(repairs_of(faults[0], health)) >= MAX_REPAIRS:
        return Step(Rung.SERVICE, f"it has had {MAX_REPAIRS} repairs in {MEMORY.days} days")
    # A warm reboot seldom brings such a GPU back, and may hang on it.
    if any(not gpu.on_bus for gpu in facts.gpus.pci):
        return Step(Rung.POWER_CYCLE, "a GPU is off the bus")
    if not _is_on_the_bus(faults[0], facts):
        return Step(Rung.POWER_CYCLE, "the PCI bus has no such device now")
    if step.rung is Rung.RESET and (obstacle := _obstacle_to_reset(faults[0], facts, health)):
        return Step(Rung.REBOOT, obstacle)
    return step


def repairs_of(fault: Fault, health: HealthFacts) -> list[Repair]:
    """Those of its device that still count, whatever they were for."""
    return [
        repair
        for repair in health.history.repairs
        if fault.when - repair.when <= MEMORY
        and any(each.is_of(fault.key.gpu, fault.key.serial) for each in repair.faults)
    ]


def gpus_concerned(faults: Sequence[Fault], facts: Facts) -> tuple[str, ...]:
    """Every GPU of a board is linked to every switch."""
    if any(fault.is_of_switch for fault in faults):
        return tuple(gpu.address for gpu in facts.gpus.pci)
    return tuple(dict.fromkeys(fault.key.gpu for fault in faults))


def resets_whole_node(facts: Facts, health: HealthFacts) -> bool:
    """Switches are reset with all their GPUs. Before Ampere, so is every GPU with its peers."""
    if facts.gpus.nvswitches:
        return True
    is_old = any(architecture(gpu.device).name not in _RESET_SINGLY for gpu in facts.gpus.pci)
    return is_old and any(gpu.active_nvlinks for gpu in health.gpus)


def _is_on_the_bus(fault: Fault, facts: Facts) -> bool:
    if fault.is_of_switch:
        return bool(facts.gpus.nvswitches)
    return any(gpu.address == fault.key.gpu for gpu in facts.gpus.pci)


def _for_fault(fault: Fault, health: HealthFacts) -> Step:
    tried = {
        repair.action: repair
        for repair in repairs_of(fault, health)
        if any(map(fault.key.is_same, repair.faults))
    }
    if reboot := tried.get("reboot"):
        return Step(Rung.SERVICE, f"the reboot of {shown_time(reboot.when)} did not mend it")
    if reset := tried.get("reset"):
        outcome = f"failed ({reset.error})" if reset.error else "did not mend it"
        return Step(Rung.REBOOT, f"the reset of {shown_time(reset.when)} {outcome}")
    return Step(Rung.REBOOT if fault.remedy is Remedy.REBOOT else Rung.RESET)


def _obstacle_to_reset(fault: Fault, facts: Facts, health: HealthFacts) -> str | None:
    if not facts.driver.has_smi:
        return "the host has no nvidia-smi for a reset"
    own = health.gpu(fault.key.gpu)
    is_whole = fault.is_of_switch or resets_whole_node(facts, health)
    needed = {gpu.address for gpu in facts.gpus.pci} if is_whole else {fault.key.gpu}
    if silent := sorted(needed - {gpu.address for gpu in health.gpus}):
        return f"nvidia-smi cannot reach {', '.join(silent)} for a reset"
    partitioned = {gpu.address for gpu in health.gpus if gpu.is_mig and (is_whole or gpu is own)}
    if partitioned - (facts.mig.made_again if facts.mig else set()):
        return "a reset would destroy MIG instances"
    if pods := sorted(set(filter(OPERANDS.fullmatch, facts.gpus.users.values()))):
        return f"{', '.join(pods)} keeps the GPUs open, which prevents a reset"
    return None
