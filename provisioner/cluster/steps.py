"""A change to the cluster, and what every part of the assessment is given."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TypeVar

from provisioner.cluster.client.live import Live
from provisioner.cluster.merge import Document
from provisioner.components.kubernetes.settings import Cluster
from provisioner.components.node import Node
from provisioner.inventory.model import Inventory
from provisioner.model.fix import Fix

_T = TypeVar("_T")


class Phase(IntEnum):
    """The cluster is read again after each."""

    NAMESPACES = 0
    FOUNDATIONS = 1
    LABELS = 2
    OPERATOR = 3
    RESOURCES = 4
    MIG = 5


@dataclass(frozen=True)
class Step(Fix):
    role = step = "cluster"
    text: str
    phase: Phase
    run: Callable[[], object] = field(compare=False)
    lines: tuple[str, ...] = ()
    # Later phases build on it, and wait while it is not permitted.
    gate: bool = False

    def summary(self) -> str:
        return self.text

    def diff(self) -> list[str]:
        return list(self.lines)


@dataclass(frozen=True)
class View:
    inventory: Inventory
    cluster: Cluster
    live: Live
    selected: list[Node]
    # The shape of what is ours and already in place, for the record.
    settled: Document = field(default_factory=dict)


def poll(read: Callable[[], _T], seconds: float) -> _T:
    """The first true answer, or the last one."""
    deadline, pause = time.monotonic() + seconds, 0.25
    while not (answer := read()) and time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(pause * 1.5, 5)
    return answer
