"""The disruption budget, as a state machine with no I/O."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass
from typing import Literal

# Each node in a slot has a thread and a process to itself, whatever the budget allows.
MAX_IN_FLIGHT = 32
# `down` is a node that waits with its GPUs out of service, and `skipped` one that was not touched.
Ending = Literal["back", "skipped", "down", "failed"]


@dataclass(frozen=True)
class Candidate:
    name: str
    kind: Hashable = None  # one canary goes first for each
    serves: bool = True  # False for a node whose GPUs are not yet of use to anyone


class Slots:
    def __init__(
        self,
        queue: Iterable[Candidate],
        size: int,
        max_failures: int,
        down: Collection[str] = (),
        strict: bool = False,
    ) -> None:
        """`down` are nodes that an earlier run left out of service. They go first, if at all.

        With `strict`, even a node that is out already waits while the others use up the budget.
        """
        self.queue = sorted(queue, key=lambda candidate: candidate.name not in down)
        self.size = size
        self.max_failures = max_failures
        self.taken = set(down)
        self.failures = 0
        self._strict = strict
        self._running: dict[str, Candidate] = {}
        self._proved: set[Hashable] = set()

    def start(
        self, most: int, absent: Collection[str] = (), control_plane: Collection[str] = ()
    ) -> list[str]:
        """The nodes that may begin now. `absent` are out of service for reasons of their own."""
        if self.failures > self.max_failures:
            return []
        started: list[str] = []
        for candidate in self.queue:
            if len(started) < most and self._has_room(candidate, set(absent), set(control_plane)):
                started.append(candidate.name)
                self.taken.add(candidate.name)
                self._running[candidate.name] = candidate
        self.withdraw(started)
        return started

    def withdraw(self, names: Collection[str]) -> None:
        """These nodes no longer wait for a slot."""
        self.queue = [candidate for candidate in self.queue if candidate.name not in names]

    def finish(self, name: str, ending: Ending) -> None:
        """Only a node that is back in service gives up its slot."""
        candidate = self._running.pop(name)
        if ending == "failed":
            self.failures += 1
        if ending in ("back", "skipped"):
            self.taken.remove(name)
        if ending == "back":
            self._proved.add(candidate.kind)

    def _has_room(self, candidate: Candidate, absent: set[str], control_plane: set[str]) -> bool:
        name = candidate.name
        others_out = (self.taken | absent) - {name}
        if self._waits_for_canary(candidate):
            return False
        if name in control_plane and others_out & control_plane:
            return False
        if name in self.taken:
            return len(self._running) < self.size
        if self._strict or (candidate.serves and name not in absent):
            return len(others_out) < self.size
        # A node that is out already, or was never in, takes nothing more from the fleet.
        return len(self.taken) < self.size

    def _waits_for_canary(self, candidate: Candidate) -> bool:
        if candidate.kind in self._proved:
            return False
        return any(other.kind == candidate.kind for other in self._running.values())
