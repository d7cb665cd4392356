"""A change to the cluster, and what every part of the assessment is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TypeVar

from provisioner.clock import Clock
from provisioner.cluster.client.live import Live
from provisioner.cluster.merge import Document
from provisioner.components.kubernetes.settings import Cluster
from provisioner.components.node import Node
from provisioner.inventory.model import Inventory
from provisioner.model.fix import Fix

_T = TypeVar("_T")


class Phase(IntEnum):
    """The order of the steps. The cluster is read again after each phase."""

    NAMESPACES = 0
    FOUNDATIONS = 1  # what the Operator's pods need in order to start
    LABELS = 2
    OPERATOR = 3
    RESOURCES = 4  # what needs the Operator or its CRDs
    MIG = 5  # MIG layouts, moves to another driver, and then deletions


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

    def summary(self) -> str:
        return self.text

    def diff(self) -> list[str]:
        return list(self.lines)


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
