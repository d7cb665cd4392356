"""The order of a rollout's turns, and how far it has come. rollout/ finds both, for report/."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from provisioner.model.finding import Finding


@dataclass(frozen=True)
class Wave:
    """Nodes whose turns begin at the same time."""

    role: Literal["return", "canary", "wave"]  # a return only ends an earlier run's turn
    nodes: Sequence[str]
    waits_for: Sequence[str] = ()
    busy: Sequence[str] = ()  # those that have jobs now
    jobs_end: datetime | None = None  # when the last of these is due to, if all have a limit


@dataclass(frozen=True)
class Held:
    """Nodes that would not be changed, for one reason."""

    nodes: Sequence[str]
    reason: Finding


@dataclass(frozen=True)
class TurnLength:
    """What a turn has taken on nodes of one kind, for one level of disruption."""

    nodes: Sequence[str]
    seconds: float | None  # the median. None if no journal tells
    samples: int


@dataclass(frozen=True)
class Estimate:
    seconds: float  # of turns and soaks, without the time between windows
    ends: datetime
    windows: int | None  # None if no window binds the nodes
    leaves_out: Sequence[str]


@dataclass(frozen=True)
class Order:
    waves: Sequence[Wave] = ()
    held: Sequence[Held] = ()
    out: Mapping[str, Sequence[str]] | None = None  # the nodes that are out already, by the cause
    only_drained: Sequence[str] = ()  # members of units that have nothing to change themselves
    lengths: Sequence[TurnLength] = ()
    estimate: Estimate | None = None
    unread: Sequence[str] = ()  # what each scheduler said that could not be read
    notes: Sequence[str] = ()  # what else the order does not know of

    @property
    def is_trivial(self) -> bool:
        """At most one node needs a turn, and nothing holds it back."""
        if self.held or self.unread or any(wave.waits_for or wave.busy for wave in self.waves):
            return False
        return sum(len(wave.nodes) for wave in self.waves) <= 1


@dataclass(frozen=True)
class Tally:
    """How far the turns of a run have come."""

    done: int
    not_done: int  # their turns have failed, or ended without the change
    in_flight: int
    waiting: Mapping[str, Sequence[str]]  # the nodes, by what they wait for
    seconds_left: float | None  # None while the length of some turn is not known

    @property
    def total(self) -> int:
        return self.done + self.not_done + self.in_flight + sum(map(len, self.waiting.values()))
