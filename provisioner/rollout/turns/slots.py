"""The disruption budget, as a state machine with no I/O."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass
from typing import Literal

Ending = Literal[
    "back",  # it was changed, and is in service again
    "skipped",  # it is in service, and this turn has not changed it
    "refused",  # it is in service as it was, because its work failed before it had any effect
    "down",  # it waits, out of service
    "failed",  # it has failed, out of service
]


@dataclass(frozen=True)
class Candidate:
    name: str
    kind: Hashable = None  # one canary goes first for each
    serves: bool = True  # False for a node whose GPUs are not yet of use to anyone
    is_down: bool = False  # an earlier turn has left it unable to work
    is_quarantined: bool = False


@dataclass(frozen=True)
class Outages:
    """The names of the nodes that are out of service, or may be, apart from this run's turns."""

    by_this_tool: frozenset[str] = (
        frozenset()
    )  # some run of this tool has them, or has left them down
    held: frozenset[str] = frozenset()  # those of `by_this_tool` that another run has now
    failed: frozenset[str] = frozenset()  # those of `by_this_tool` whose turns have failed
    external: frozenset[str] = frozenset()  # they are out for reasons of their own
    # Those of `by_this_tool` that are in quarantine and answer, with no run at work on them.
    left_in_quarantine: frozenset[str] = frozenset()
    control_plane: frozenset[str] = frozenset()  # all of it, whether it is out or not


class Slots:
    def __init__(self, size: int, max_failures: int, ignore_outages: bool = False) -> None:
        self.size = size
        self.max_failures = max_failures
        self.running: dict[str, Candidate] = {}
        self.left_out: set[str] = set()  # by this run
        self.failed: set[str] = set()  # in this run
        self._ignore_outages = ignore_outages
        self._proved: set[Hashable] = set()
        self._lost_canaries: dict[Hashable, list[str]] = {}

    def choose(self, queue: Iterable[Candidate], outages: Outages, most: int) -> list[Candidate]:
        """Those that could all begin now. Nothing changes until they are started."""
        chosen: list[Candidate] = []
        most = min(most, self.size - len(self.running))
        if most <= 0:
            return chosen
        for candidate in queue:
            if self._has_room(candidate, [*self.running.values(), *chosen], outages):
                chosen.append(candidate)
                if len(chosen) == most:
                    break
        return chosen

    def start(self, candidate: Candidate) -> None:
        self.running[candidate.name] = candidate

    def finish(self, name: str, ending: Ending) -> None:
        """Only a node that is back in service gives up its slot."""
        candidate = self.running.pop(name)
        self.count_failure(name, ending)
        if ending in ("failed", "down"):
            self.left_out.add(name)
            self._lost_canaries.setdefault(candidate.kind, []).append(name)
        if ending == "back":
            self._proved.add(candidate.kind)

    def count_failure(self, name: str, ending: Ending) -> None:
        if ending in ("failed", "refused"):
            self.failed.add(name)

    def lost_canary(self, kind: Hashable, apart_from: Collection[str] = ()) -> str | None:
        """The node that went first of this kind, if it has not come back."""
        lost = () if kind in self._proved else self._lost_canaries.get(kind, ())
        return next((name for name in lost if name not in apart_from), None)

    def _has_room(self, candidate: Candidate, in_turn: list[Candidate], outages: Outages) -> bool:
        name = candidate.name
        # One GPU that nothing mends must not keep the rest of the quarantine from its repairs.
        excused = outages.left_in_quarantine if candidate.is_quarantined else frozenset()
        if name in outages.held or len(self.failed - excused) > self.max_failures:
            return False
        if candidate.kind not in self._proved:
            if any(other.kind == candidate.kind for other in in_turn):
                return False
            if self.lost_canary(candidate.kind, excused) and not candidate.is_down:
                return False

        at_work = {other.name for other in in_turn}
        in_turns = (at_work | self.left_out | outages.by_this_tool) - {name}
        external = outages.external - {name}
        # A control plane needs its quorum, whatever a person says of the outages.
        if name in outages.control_plane and (in_turns | external) & outages.control_plane:
            return False
        if candidate.is_down:
            return True
        if len((self.failed | outages.failed) - excused - {name}) > self.max_failures:
            return False
        if candidate.is_quarantined:
            return len(at_work | (in_turns - excused)) < self.size
        # A node that is out already, or was never in, takes nothing more from the fleet.
        takes_nothing = name in outages.external or not candidate.serves
        if takes_nothing or self._ignore_outages:
            return len(in_turns) < self.size
        return len(in_turns | external) < self.size
