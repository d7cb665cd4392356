"""The faults that the GPUs themselves report, through nvidia-smi."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from provisioner.components.facts import Facts
from provisioner.components.health.facts import HealthFacts
from provisioner.components.health.fault import Fault, Remedy
from provisioner.components.health.history import FaultKey
from provisioner.components.health.report import GpuReport
from provisioner.components.health.signals import RETIRED_PAGES_LIMIT, SIGNALS, Signal
from provisioner.components.node import Node
from provisioner.model.finding import Impact

# NVML gives this error in place of any value, for as long as the GPU waits for a reset.
REQUIRES_RESET = "GPU requires reset"
_RETIRED_COUNTS = (
    "retired_pages/multiple_single_bit_retirement/retired_count",
    "retired_pages/double_bit_retirement/retired_count",
)


def faults(node: Node, facts: Facts, health: HealthFacts) -> Iterator[Fault]:
    for gpu in health.gpus:
        reading = _Reading(gpu, health)
        found: dict[str, Fault] = {}
        for fault in (
            *_signals(reading),
            *_requires_reset(reading),
            *_retired_pages(reading),
            *_inforom(reading),
            *_fabric_state(facts, reading),
            *_nvlinks(node, facts, reading),
            *_pcie_width(node, reading),
        ):
            found.setdefault(fault.key.signal, fault)
        yield from found.values()


def unreadable_paths(gpu: GpuReport) -> list[str]:
    """The signals in whose place nvidia-smi has printed something else, such as an error."""
    patterns: dict[str, list[str]] = {}
    for signal in SIGNALS:
        for path in signal.paths:
            patterns.setdefault(path, [REQUIRES_RESET]).extend((signal.faulty, signal.healthy))
    return [
        path
        for path, known in patterns.items()
        if (value := gpu.value(path)) and not any(_matches(each, value) for each in known)
    ]


@dataclass(frozen=True)
class _Reading:
    gpu: GpuReport
    health: HealthFacts

    def fault(
        self,
        id: str,
        name: str,
        meaning: str,
        remedy: Remedy,
        impact: Impact,
        seen: str,
        advice: str = "",
    ) -> Fault:
        key = FaultKey(self.gpu.address, self.gpu.serial, name)
        return Fault(id, key, meaning, remedy, impact, seen, self.health.now, advice)


def _matches(pattern: str, value: str) -> bool:
    return re.fullmatch(pattern, value, re.IGNORECASE) is not None


def _faulty_values(signal: Signal, gpu: GpuReport) -> list[str]:
    return [
        f"{path}: {value}"
        for path in signal.paths
        if (value := gpu.value(path)) and value != REQUIRES_RESET and _matches(signal.faulty, value)
    ]


def _signals(reading: _Reading) -> Iterator[Fault]:
    for each in SIGNALS:
        if seen := "; ".join(_faulty_values(each, reading.gpu)):
            yield reading.fault(
                each.id, each.name, each.meaning, each.remedy, each.impact, seen, each.advice
            )


def _requires_reset(reading: _Reading) -> Iterator[Fault]:
    if REQUIRES_RESET in reading.gpu.values.values():
        meaning = "a driver that asks for a reset"
        yield reading.fault(
            "health.recovery", "recovery", meaning, Remedy.RESET, Impact.DOWN, REQUIRES_RESET
        )


def _retired_pages(reading: _Reading) -> Iterator[Fault]:
    counts = (reading.gpu.value(path) or "" for path in _RETIRED_COUNTS)
    retired = sum(int(count) for count in counts if count.isdigit())
    if retired >= RETIRED_PAGES_LIMIT:
        yield reading.fault(
            "health.retired_pages",
            "retired pages",
            f"{RETIRED_PAGES_LIMIT} or more retired pages",
            Remedy.SERVICE,
            Impact.AT_RISK,
            f"{retired} pages are retired",
        )


def _inforom(reading: _Reading) -> Iterator[Fault]:
    if reading.gpu.address in reading.health.corrupt_inforom:
        yield reading.fault(
            "health.inforom",
            "inforom",
            "a corrupt infoROM",
            Remedy.SERVICE,
            Impact.AT_RISK,
            "nvidia-smi warns that the infoROM is corrupted",
        )


def _fabric_state(facts: Facts, reading: _Reading) -> Iterator[Fault]:
    """Where the node has switches or Fabric Manager of its own, that component judges this."""
    if facts.gpus.nvswitches or facts.fabric_manager.query:
        return
    state, status = reading.gpu.value("fabric/state"), reading.gpu.value("fabric/status")
    has_failed = state == "Completed" and status not in (None, "Success")
    if has_failed or state == "In Progress":
        yield reading.fault(
            "health.fabric",
            "fabric",
            "no place in the fabric",
            Remedy.BY_HAND,
            Impact.DOWN,
            f"fabric/state: {state}; fabric/status: {status or 'N/A'}",
            "check Fabric Manager on the host that has the switches",
        )


def _nvlinks(node: Node, facts: Facts, reading: _Reading) -> Iterator[Fault]:
    gpu, wanted = reading.gpu, node.gpus.nvlinks
    active = gpu.active_nvlinks
    # MIG turns the links off.
    if not wanted or active is None or active >= wanted or gpu.is_mig:
        return
    meaning = f"{active} of {wanted} NVLinks active"
    seen = f"nvlink -s lists {gpu.listed_nvlinks} links, and {active} active"
    remedy, impact, advice = Remedy.RESET, Impact.DOWN, ""
    # A wrong number in the inventory must not have a fleet reset, or taken out of service.
    if gpu.listed_nvlinks and gpu.listed_nvlinks < wanted:
        remedy, impact = Remedy.BY_HAND, Impact.DRIFT
        advice = f"it has only {gpu.listed_nvlinks}, so correct gpus.nvlinks"
    elif not facts.gpus.nvswitches:
        remedy, impact = Remedy.BY_HAND, Impact.AT_RISK
        advice = "check its bridges or the rack's switch trays, or correct gpus.nvlinks"
    yield reading.fault("health.nvlink", "nvlink", meaning, remedy, impact, seen, advice)


def _pcie_width(node: Node, reading: _Reading) -> Iterator[Fault]:
    gpu, wanted = reading.gpu, node.gpus.pcie_width
    if wanted and gpu.pcie_width and gpu.pcie_width < wanted and not gpu.is_saving_power:
        yield reading.fault(
            "health.pcie",
            "pcie",
            f"a PCIe link of x{gpu.pcie_width}, not x{wanted}",
            Remedy.BY_HAND,
            Impact.AT_RISK,
            f"current_link_width: {gpu.pcie_width}x",
            "reseat the card and its riser, or correct gpus.pcie_width",
        )
