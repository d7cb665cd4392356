"""The odd one out: a GPU that differs from the GPUs like it, in its node or across the fleet.

GPUs are alike if they are the same model, in nodes of the same build and the same groups, of
those that the inventory defines. Nothing is compared with a GPU's maximum, since healthy cloud
GPUs run at x8 of x16.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import NamedTuple

from provisioner.components.facts import Facts
from provisioner.components.health.gpu_report import GpuReport
from provisioner.components.health.ignoring import unless_ignored
from provisioner.components.node import Node
from provisioner.model.finding import Finding, Impact

# A value is odd beside one that this many times as many GPUs have. A nearer split has no odd one.
_MAJORITY = 2
# This many nodes that differ in the same slot, and are no small minority there, are another build.
_NODES_OF_A_BUILD = 3
# GeForce cards have no part number, and only the subsystem tells one maker's from another's.
_BOARD = ("board_part_number", "pci/pci_sub_system_id")
_VIRTUALIZATION = "gpu_virtualization_mode/virtualization_mode"

_Value = float | str


class _Gpu(NamedTuple):
    node: Node
    report: GpuReport
    slot: int  # its place among the node's GPUs, since addresses differ between virtual machines
    may_lack_nvlinks: bool  # because of MIG


@dataclass(frozen=True)
class _Property:
    """Something that GPUs which are alike should agree on."""

    read: Callable[[_Gpu], _Value | None]  # None leaves the GPU out of the comparison
    wording: str  # what a GPU has, with a place for the value
    advice: str
    is_capacity: bool = False  # a fault can lessen it, and never adds to it
    shrinks_when_idle: bool = False
    depends_on_board: bool = False  # one model comes on several


def _pcie_width(gpu: _Gpu) -> int | None:
    return gpu.report.pcie_width if gpu.node.gpus.pcie_width is None else None


def _active_nvlinks(gpu: _Gpu) -> int | None:
    if gpu.may_lack_nvlinks or gpu.node.gpus.nvlinks is not None:
        return None
    return gpu.report.active_nvlinks


_PROPERTIES = (
    _Property(
        _pcie_width,
        "a PCIe link of x{}",
        "check the seating of the card and its riser, or declare gpus.pcie_width",
        is_capacity=True,
        shrinks_when_idle=True,
    ),
    _Property(
        _active_nvlinks,
        "{} active NVLinks",
        "see `nvidia-smi nvlink -s` and check the bridge or baseboard, or declare gpus.nvlinks",
        is_capacity=True,
    ),
    _Property(
        lambda gpu: gpu.report.vbios,
        "VBIOS {}",
        "bring them to one version with the server vendor's firmware update",
        depends_on_board=True,
    ),
    _Property(
        lambda gpu: gpu.report.ecc_mode,
        "ECC mode {}",
        "unless that is meant, set it with `nvidia-smi -i ADDRESS -e 0|1` and reboot",
    ),
    _Property(
        lambda gpu: gpu.report.power_limit,
        "a power limit of {:g} W",
        "unless that is meant, set it with `nvidia-smi -i ADDRESS -pl WATTS`",
        depends_on_board=True,
    ),
)


class _Reading(NamedTuple):
    gpu: _Gpu
    value: _Value


class _Difference(NamedTuple):
    """The GPUs of a node that differ in the same way share a finding."""

    property: _Property
    value: _Value
    usual: _Value
    number_with_usual: int


class _Tally:
    """How many of some GPUs have each value."""

    def __init__(self, readings: Sequence[_Reading]) -> None:
        self.counts = Counter(reading.value for reading in readings)
        self.size = len(readings)
        # Of values that are equally common the greater leads, whatever the order of the nodes.
        ranked = sorted(((number, value) for value, number in self.counts.items()), reverse=True)
        self._most, self.commonest = ranked[0]
        self._second_most = ranked[1][0] if len(ranked) > 1 else 0

    def outnumbers(self, value: _Value) -> bool:
        return self._most >= _MAJORITY * self.counts[value]

    def confirms(self, value: _Value) -> bool:
        """Whether several GPUs have the value, and no other comes near it."""
        is_clear = self._most > 1 and self._most >= _MAJORITY * self._second_most
        return is_clear and value == self.commonest

    @property
    def is_evenly_split(self) -> bool:
        return self._most == self._second_most


def odd_ones_out(fleet: Sequence[tuple[Node, Facts]]) -> Mapping[str, Sequence[Finding]]:
    """The warnings, by their node's name."""
    differing: dict[Node, dict[_Difference, list[GpuReport]]] = defaultdict(dict)
    for alike in _gpus_by_kind(fleet):
        for property in _PROPERTIES:
            for readings in _readings_by_board(property, alike):
                for gpu, difference in _differences(property, readings):
                    differing[gpu.node].setdefault(difference, []).append(gpu.report)
    return {
        node.name: list(unless_ignored(node, starmap(_finding, own.items())))
        for node, own in differing.items()
    }


def _gpus_by_kind(fleet: Sequence[tuple[Node, Facts]]) -> list[list[_Gpu]]:
    kinds: dict[Hashable, list[_Gpu]] = defaultdict(list)
    for node, facts in fleet:
        if not node.health.enabled or not facts.health:
            continue
        bus = facts.gpus
        groups = frozenset(node.defined_groups)
        build = (groups, tuple(gpu.device for gpu in bus.pci), bus.nvswitches)
        slots = {gpu.address: slot for slot, gpu in enumerate(bus.pci)}
        # MIG turns a GPU's NVLinks off. Without a switch, their other ends are at its neighbours.
        lost_peer = not bus.nvswitches and any(report.is_mig for report in facts.health.gpus)
        for report in facts.health.gpus:
            if report.name and report.address in slots:
                gpu = _Gpu(node, report, slots[report.address], report.is_mig or lost_peer)
                kinds[build, report.name, report.value(_VIRTUALIZATION)].append(gpu)
    return list(kinds.values())


def _readings_by_board(property: _Property, alike: Sequence[_Gpu]) -> list[list[_Reading]]:
    values = list(map(property.read, alike))
    if len(set(values) - {None}) < 2:
        return []  # all agree, as they mostly do
    boards: dict[Hashable, list[_Reading]] = defaultdict(list)
    for gpu, value in zip(alike, values, strict=True):
        if value is not None:
            board = tuple(map(gpu.report.value, _BOARD)) if property.depends_on_board else ()
            boards[board].append(_Reading(gpu, value))
    return list(boards.values())


def _differences(
    property: _Property, readings: Sequence[_Reading]
) -> Iterator[tuple[_Gpu, _Difference]]:
    """`readings` are those of GPUs that are alike."""
    counts = Counter(reading.value for reading in readings)
    if len(counts) == 1:
        return
    by_slot: dict[int, list[_Reading]] = defaultdict(list)
    by_node: dict[str, list[_Reading]] = defaultdict(list)
    for reading in readings:
        by_slot[reading.gpu.slot].append(reading)
        by_node[reading.gpu.node.name].append(reading)
    everywhere = _tally(property, readings)
    slots = {slot: _tally(property, own) for slot, own in by_slot.items()}
    nodes = {name: _tally(property, own) for name, own in by_node.items()}

    suspects = []
    for gpu, value in readings:
        if not _may_have_shrunk(property, gpu):
            usual = _usual(property, value, slots[gpu.slot], everywhere, nodes[gpu.node.name])
            if usual != value:
                suspects.append((gpu, value, usual))
    repeats = Counter((gpu.slot, value) for gpu, value, _ in suspects)
    for gpu, value, usual in suspects:
        if slots[gpu.slot].outnumbers(value) or repeats[gpu.slot, value] < _NODES_OF_A_BUILD:
            yield gpu, _Difference(property, value, usual, counts[usual])


def _may_have_shrunk(property: _Property, gpu: _Gpu) -> bool:
    return property.shrinks_when_idle and gpu.report.is_saving_power


def _tally(property: _Property, readings: Sequence[_Reading]) -> _Tally:
    """An idle GPU's link is at least as wide as it reads, which counts only if none is wider."""
    greatest = max(reading.value for reading in readings)
    return _Tally(
        [
            reading
            for reading in readings
            if reading.value == greatest or not _may_have_shrunk(property, reading.gpu)
        ]
    )


def _usual(
    property: _Property, value: _Value, slot: _Tally, everywhere: _Tally, node: _Tally
) -> _Value:
    """What the GPU should have by its like, which is `value` unless they clearly say otherwise.

    The same slot of the other nodes speaks first, since a server may by design have one narrow
    slot, or only some of its cards bridged.
    """
    if slot.size > 1 and slot.counts[value] == slot.size:
        return value
    if property.is_capacity:
        if slot.confirms(value) or slot.outnumbers(value):
            return slot.commonest
        if slot.size == 2:
            # Two nodes that differ in every slot may just be built differently.
            is_other_build = everywhere.size > 2 and everywhere.is_evenly_split
            return value if is_other_build else slot.commonest

    for tally in (everywhere, node):
        if tally.confirms(value):
            return value
        if property.is_capacity and (tally.size == 2 or tally.outnumbers(value)):
            # To have more than the GPUs in other slots is no fault.
            return max(value, tally.commonest)
        if tally.outnumbers(value):
            return tally.commonest
    return value


def _finding(difference: _Difference, reports: Sequence[GpuReport]) -> Finding:
    property, value, usual, number = difference
    observed, wanted = property.wording.format(value), property.wording.format(usual)
    addresses = tuple(report.address for report in reports)
    if len(addresses) == 1:
        subject, pronoun = f"GPU {addresses[0]} has", "it"
    else:
        subject, pronoun = f"GPUs {', '.join(addresses)} have", "them"
    others = f"1 GPU like {pronoun} has" if number == 1 else f"{number} GPUs like {pronoun} have"
    advice = property.advice
    if property.is_capacity and max(value, usual) == value:
        advice = "look at the others, or give this node an inventory group of its own"
    lines = [f"{subject} {observed}, where {others} {wanted}: {advice}"]
    lines += [f"{report.address}: serial {report.serial or 'unknown'}" for report in reports]
    return Finding(
        "health.odd_one_out",
        "\n".join(lines),
        observed,
        wanted,
        severity="warning",
        impact=Impact.AT_RISK if property.is_capacity else Impact.DRIFT,
        gpus=addresses,
    )
