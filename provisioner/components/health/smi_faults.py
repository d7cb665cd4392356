"""The faults that the GPUs themselves report, through nvidia-smi."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from provisioner.components.fabric_manager.probe import MODE
from provisioner.components.facts import Facts
from provisioner.components.health.facts import HealthFacts
from provisioner.components.health.fault import Fault, Remedy
from provisioner.components.health.gpu_report import ABSENT, GpuReport
from provisioner.components.health.signals import RETIRED_PAGES_LIMIT, SIGNALS, Signal
from provisioner.components.node import Node
from provisioner.model.fault_key import FaultKey
from provisioner.model.finding import Impact

# NVML gives this error in place of any value, for as long as the GPU waits for a reset.
REQUIRES_RESET = "GPU requires reset"
_SIGNAL_PATHS = tuple(dict.fromkeys(path for signal in SIGNALS for path in signal.paths))
_RETIRED_COUNTS = (
    "retired_pages/multiple_single_bit_retirement/retired_count",
    "retired_pages/double_bit_retirement/retired_count",
)


def faults(node: Node, facts: Facts, health: HealthFacts) -> Iterator[Fault]:
    for gpu in health.gpus:
        maker = _FaultMaker(gpu, health)
        found: dict[str, Fault] = {}
        for fault in (
            *_signals(maker),
            *_requires_reset(maker),
            *_retired_pages(maker),
            *_inforom(maker),
            *_fabric_state(facts, maker),
            *_nvlinks(node, facts, maker),
            *_pcie_width(node, maker),
        ):
            found.setdefault(fault.key.signal, fault)
        yield from found.values()


def unreadable_paths(gpu: GpuReport) -> list[str]:
    """The signals in whose place nvidia-smi has printed something else, such as an error."""
    if _has_only_healthy_signals(gpu):
        return []
    return [path for path, value in gpu.values.items() if _is_unreadable(path, value)]


def _has_only_healthy_signals(gpu: GpuReport) -> bool:
    return _are_healthy(tuple(map(gpu.values.get, _SIGNAL_PATHS)))


# Across a fleet, nearly all GPUs have the same values here.
@lru_cache(1024)
def _are_healthy(values: tuple[str | None, ...]) -> bool:
    """`values` has an item for each of `_SIGNAL_PATHS`, which is None if it was not reported."""
    return not any(
        _signals_of(path, value) or _is_unreadable(path, value)
        for path, value in zip(_SIGNAL_PATHS, values, strict=True)
        if value is not None
    )


@lru_cache(1024)
def _is_unreadable(path: str, value: str) -> bool:
    known = [
        each
        for signal in SIGNALS
        if path in signal.paths
        for each in (signal.faulty, signal.healthy)
    ]
    if not known or value in ABSENT or value == REQUIRES_RESET:
        return False
    return not any(_matches(pattern, value) for pattern in known)


@lru_cache(1024)
def _signals_of(path: str, value: str) -> tuple[Signal, ...]:
    """Those that hold if the path has this value."""
    if value in ABSENT or value == REQUIRES_RESET:
        return ()
    return tuple(each for each in SIGNALS if path in each.paths and _matches(each.faulty, value))


@dataclass(frozen=True)
class _FaultMaker:
    """Makes the faults of one GPU."""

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


def _signals(maker: _FaultMaker) -> Iterator[Fault]:
    if _has_only_healthy_signals(maker.gpu):
        return
    shown: dict[Signal, list[str]] = {}
    for path, value in maker.gpu.values.items():
        for signal in _signals_of(path, value):
            shown.setdefault(signal, []).append(f"{path}: {value}")
    for each in sorted(shown, key=SIGNALS.index):
        seen = "; ".join(shown[each])
        yield maker.fault(
            each.id, each.name, each.meaning, each.remedy, each.impact, seen, each.advice
        )


def _requires_reset(maker: _FaultMaker) -> Iterator[Fault]:
    if REQUIRES_RESET in maker.gpu.values.values():
        meaning = "been marked by the driver for a reset"
        yield maker.fault(
            "health.recovery", "recovery", meaning, Remedy.RESET, Impact.DOWN, REQUIRES_RESET
        )


def _retired_pages(maker: _FaultMaker) -> Iterator[Fault]:
    retired = 0
    for path in _RETIRED_COUNTS:
        count = maker.gpu.values.get(path, "")
        if count.isdigit():
            retired += int(count)
    if retired >= RETIRED_PAGES_LIMIT:
        yield maker.fault(
            "health.retired_pages",
            "retired pages",
            f"{RETIRED_PAGES_LIMIT} or more retired pages",
            Remedy.SERVICE,
            Impact.AT_RISK,
            f"{retired} pages are retired",
        )


def _inforom(maker: _FaultMaker) -> Iterator[Fault]:
    if maker.gpu.address in maker.health.corrupt_inforom:
        yield maker.fault(
            "health.inforom",
            "inforom",
            "a corrupt infoROM",
            Remedy.SERVICE,
            Impact.AT_RISK,
            "nvidia-smi warns that the infoROM is corrupted",
        )


def _fabric_state(facts: Facts, maker: _FaultMaker) -> Iterator[Fault]:
    """Where the node has switches or Fabric Manager of its own, that component judges this."""
    if facts.gpus.nvswitches or facts.fabric_manager.states is not None:
        return
    state, status = maker.gpu.value("fabric/state"), maker.gpu.value("fabric/status")
    has_failed = state == "Completed" and status not in (None, "Success")
    if has_failed or state == "In Progress":
        yield maker.fault(
            "health.fabric",
            "fabric",
            "not joined the fabric",
            Remedy.BY_HAND,
            Impact.DOWN,
            f"fabric/state: {state}; fabric/status: {status or 'N/A'}",
            "check Fabric Manager on the host that has the switches",
        )


def _nvlinks(node: Node, facts: Facts, maker: _FaultMaker) -> Iterator[Fault]:
    gpu, wanted = maker.gpu, node.gpus.nvlinks
    active = gpu.active_nvlinks
    # MIG turns the links off.
    if active is None or gpu.is_mig or _links_await_fabric_manager(facts):
        return
    if wanted is None and facts.gpus.nvswitches and not active:
        yield maker.fault(
            "health.nvlink",
            "nvlink",
            "no active NVLink to the board's switches",
            Remedy.BY_HAND,
            Impact.AT_RISK,
            "nvlink -s shows none as active",
            "set gpus.nvlinks to have it repaired, or to 0 if the links are off on purpose",
        )
    if not wanted or active >= wanted:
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
    yield maker.fault("health.nvlink", "nvlink", meaning, remedy, impact, seen, advice)


def _links_await_fabric_manager(facts: Facts) -> bool:
    """It trains the links to the switches. In its other modes, it does so only for a partition."""
    if not facts.gpus.nvswitches:
        return False
    unit = facts.driver.fabric_manager
    mode = (facts.fabric_manager.settings or {}).get(MODE, "0")
    return not (unit and unit.active and mode == "0")


def _pcie_width(node: Node, maker: _FaultMaker) -> Iterator[Fault]:
    gpu, wanted = maker.gpu, node.gpus.pcie_width
    if wanted and gpu.pcie_width and gpu.is_narrower_than(wanted) and not gpu.is_saving_power:
        yield maker.fault(
            "health.pcie",
            "pcie",
            f"a PCIe link of x{gpu.pcie_width}, not x{wanted}",
            Remedy.BY_HAND,
            Impact.AT_RISK,
            f"current_link_width: {gpu.pcie_width}x",
            "reseat the card and its riser, or correct gpus.pcie_width",
        )
