"""The disruption budget, as a state machine with no I/O."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass
from typing import Literal

# `down` is a node that waits with its GPUs out of service, and `skipped` one that was not touched.
Ending = Literal["back", "skipped", "down", "failed"]


@dataclass(frozen=True)
class Candidate:
    name: str
    kind: Hashable = None  # one canary goes first for each
    serves: bool = True  # False for a node whose GPUs are not yet of use to anyone


class Slots:
    def __init__(
        self, queue: Iterable[Candidate], size: int, max_failures: int, down: Collection[str] = ()
    ) -> None:
        """`down` are nodes that an earlier run left out of service. They go first, if at all."""
        self.queue = sorted(queue, key=lambda candidate: candidate.name not in down)
        self.size, self.max_failures = size, max_failures
        self.taken = set(down)
        self.failures = 0
        self._running: dict[str, Candidate] = {}
        self._proved: set[Hashable] = set()

    def start(
        self, most: int, absent: Collection[str] = (), control_plane: Collection[str] = ()
    ) -> list[str]:
        """The nodes that may begin now. `absent` are out of service for reasons of their own."""
        started: list[str] = []
        for candidate in self.queue if self.failures <= self.max_failures else ():
            if len(started) < most and self._has_room(candidate, {*absent}, {*control_plane}):
                started.append(candidate.name)
                self.taken.add(candidate.name)
                self._running[candidate.name] = candidate
        self.queue = [candidate for candidate in self.queue if candidate.name not in started]
        return started

    def _has_room(self, candidate: Candidate, absent: set[str], control_plane: set[str]) -> bool:
        name, kind = candidate.name, candidate.kind
        if kind not in self._proved and any(other.kind == kind for other in self._running.values()):
            return False
        if name in control_plane and (self.taken | absent) & control_plane - {name}:
            return False
        if name in self.taken:
            return len(self._running) < self.size
        # A node that is out already, or was never in, takes nothing more from the fleet.
        adds = candidate.serves and name not in absent
        return len(self.taken | absent if adds else self.taken) < self.size

    def finish(self, name: str, ending: Ending) -> None:
        """Only a node that is back in service gives up its slot."""
        candidate = self._running.pop(name)
        self.failures += ending == "failed"
        if ending in ("back", "skipped"):
            self.taken.remove(name)
        if ending == "back":
            self._proved.add(candidate.kind)
