"""A change to the cluster, and what every part of the assessment is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Literal, TypeVar

from provisioner.clock import Clock
from provisioner.cluster.client.drivers import RunningDrivers
from provisioner.cluster.client.fields import labels_of
from provisioner.cluster.client.live import Live
from provisioner.cluster.merge import Document
from provisioner.cluster.wanted import Wanted
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.components.node import Node
from provisioner.inventory.model import Inventory
from provisioner.model.finding import Disruption, Finding
from provisioner.model.fix import Fix
from provisioner.packaging.versions import numbers

_T = TypeVar("_T")
# What becomes of the fields that someone has changed in the Operator's policy without Helm.
PolicyEdits = Literal["report", "keep", "overwrite"]


class Phase(IntEnum):
    """The order of the steps. The cluster is read again after each phase."""

    NAMESPACES = 0
    FOUNDATIONS = 1  # what the Operator's pods need in order to start
    LABELS = 2
    OPERATOR = 3
    RESOURCES = 4  # what needs the Operator or its CRDs
    DRIVERS = 5  # changes that the Operator rolls out to an NVIDIADriver's Nodes
    MOVES = 6  # Nodes change to another driver
    MIG = 7
    DELETIONS = 8


@dataclass(frozen=True)
class Effect:
    """What a change to the cluster as a whole does to pods. The sets have Nodes' names."""

    disruption: Disruption = Disruption.SAFE
    lines: tuple[str, ...] = ()  # the same, for people
    upgraded: frozenset[str] = frozenset()  # the Operator restarts their drivers, node by node
    must_be_idle: frozenset[str] = frozenset()  # they lose something that their GPU pods need
    lose_driver: frozenset[str] = frozenset()  # all in the same moment
    gentler_way: str = ""  # advice, for when those are too many
    changes_templates: bool = False  # of drivers' pods, which the Operator takes a moment to do

    def __or__(self, other: "Effect") -> "Effect":
        return Effect(
            max(self.disruption, other.disruption),
            tuple(dict.fromkeys(self.lines + other.lines)),
            self.upgraded | other.upgraded,
            self.must_be_idle | other.must_be_idle,
            self.lose_driver | other.lose_driver,
            self.gentler_way or other.gentler_way,
            self.changes_templates or other.changes_templates,
        )


@dataclass(frozen=True)
class Step(Fix):
    """A fix that runs here, against the cluster, and not through Ansible."""

    role = step = "cluster"
    text: str
    phase: Phase
    run: Callable[[], object] = field(compare=False)
    lines: tuple[str, ...] = ()  # the diff
    # True if later phases build on it. They then wait while it is not permitted.
    gate: bool = False
    effect: Effect = field(default=Effect(), compare=False)
    obstacle: Finding | None = field(default=None, compare=False)  # why it cannot be taken yet

    def summary(self) -> str:
        return self.text

    def diff(self) -> list[str]:
        return [*(f"! {line}" for line in self.effect.lines), *self.lines]


@dataclass(frozen=True)
class View:
    """What every check is given: what is wanted, and one snapshot of the cluster."""

    inventory: Inventory
    cluster: Cluster
    live: Live
    selected: list[Node]
    clock: Clock
    # The checks fill this in with the record's entries for all that they find already in place.
    settled: Document = field(default_factory=dict)
    policy_edits: PolicyEdits = "report"

    @cached_property
    def drivers(self) -> RunningDrivers:
        return RunningDrivers(self.live)

    @cached_property
    def wanted(self) -> Wanted:
        return Wanted(self.inventory, self.cluster, self.live, self.drivers)

    @property
    def policy(self) -> Document | None:
        """The object that configures the Operator: its GPUCluster, or its ClusterPolicy."""
        live = self.live
        found = live.gpu_clusters if self.cluster.has_gpu_cluster else live.cluster_policies
        return found[0] if found else None

    @property
    def operator_version(self) -> tuple[int, ...]:
        """Of the chart that runs now. Empty if that is not known."""
        return numbers(labels_of(self.live.operator).get("app.kubernetes.io/version", ""))

    @property
    def policy_kind(self) -> str:
        return "GPUCluster" if self.cluster.has_gpu_cluster else "ClusterPolicy"

    def poll(self, read: Callable[[], _T], seconds: float) -> _T:
        return poll(read, seconds, self.clock)


def poll(read: Callable[[], _T], seconds: float, clock: Clock) -> _T:
    """Call `read` until its answer is true, or the time is up. Returns its last answer."""
    deadline = clock.monotonic() + seconds
    pause = 0.25
    while True:
        answer = read()
        if answer or clock.monotonic() >= deadline:
            return answer
        clock.sleep(pause)
        pause = min(pause * 1.5, 5)
