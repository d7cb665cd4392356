"""The disruption budget, as a state machine with no I/O."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from provisioner.inventory.topology import Topology
from provisioner.rollout.turns.canaries import Canaries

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

    @property
    def traits(self) -> Hashable:
        """All but its name."""
        return tuple(value for field, value in vars(self).items() if field != "name")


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

    def membership(self, name: str) -> tuple[bool, ...]:
        """Which of these sets have the node. The slots treat nodes alike that agree in it."""
        return tuple(name in names for names in vars(self).values())


class Slots:
    def __init__(
        self,
        size: int,
        max_failures: int,
        ignore_outages: bool = False,
        topology: Topology | None = None,
        needs_soak: bool = False,
        max_nodes: int | None = None,
        at_once: int | None = None,
    ) -> None:
        """`max_nodes` is how many turns the whole run may start.

        `at_once` is how many the controller can take side by side, whatever the budget allows.
        """
        self.size = size
        self.max_failures = max_failures
        self.max_nodes = max_nodes
        self.topology = topology or Topology()
        self.canaries = Canaries(needs_soak)
        self.running: dict[str, Candidate] = {}
        # Those of `running` that only wait for jobs to end. Such a canary holds nobody back.
        self.waiting_for_jobs: Collection[str] = ()
        # Nodes that no roll call shows to be out. `size` allows for them, and the bounds do not.
        self.also_out: Collection[str] = ()
        self.left_out: set[str] = set()  # by this run
        self.failed: set[str] = set()  # in this run
        self._ignore_outages = ignore_outages
        self._at_once = at_once

    @property
    def at_once(self) -> int:
        return min(self.size, self._at_once or self.size)

    def choose(
        self,
        queue: Iterable[Sequence[Candidate]],
        outages: Outages,
        most: int,
        started: int = 0,
        after_soaks: bool = False,
    ) -> list[Sequence[Candidate]]:
        """Those that could all begin now. Nothing changes until they are started.

        Each item of the queue takes one turn. The last one chosen may go beyond `most` nodes, since
        a unit is never split. With `after_soaks`, the soaks that are going on count as passed.
        """
        chosen: list[Sequence[Candidate]] = []
        in_turn = list(self.running.values())
        room = self.size - len(in_turn)
        if self.max_nodes:
            room = min(room, self.max_nodes - started)
        if min(room, most) <= 0:
            return chosen
        # What is refused stays so as others are chosen, and thousands of like nodes may be waiting.
        refused: set[Hashable] = set()
        for team in queue:
            likeness = self.likeness(team, outages)
            if len(team) > room or likeness in refused:
                continue
            if not self._may_begin(team, in_turn, outages, after_soaks):
                refused.add(likeness)
                continue
            chosen.append(team)
            in_turn += team
            room, most = room - len(team), most - len(team)
            if min(room, most) <= 0:
                break
        return chosen

    def likeness(self, team: Sequence[Candidate], outages: Outages) -> Hashable:
        """All that `choose` can tell of a team. Two that agree in it get the same answer."""
        own_sets = (self.left_out, self.failed, self.also_out, self.running)
        return tuple(
            (
                each.traits,
                outages.membership(each.name),
                *(each.name in names for names in own_sets),
                *self.topology.bounds.get(each.name, ()),
            )
            for each in team
        )

    def start(self, candidate: Candidate) -> None:
        self.running[candidate.name] = candidate

    def finish(self, name: str, ending: Ending) -> None:
        """Only a node that is back in service gives up its slot."""
        candidate = self.running.pop(name)
        self.count_failure(name, ending)
        if ending in ("failed", "down"):
            self.left_out.add(name)
            self.canaries.stays_out(candidate.kind, name)
        if ending == "back":
            self.canaries.is_back(candidate.kind)

    def count_failure(self, name: str, ending: Ending) -> None:
        if ending in ("failed", "refused"):
            self.failed.add(name)

    def _may_begin(
        self,
        team: Sequence[Candidate],
        in_turn: list[Candidate],
        outages: Outages,
        after_soaks: bool,
    ) -> bool:
        names = {candidate.name for candidate in team}
        for index, candidate in enumerate(team):
            # One GPU that nothing mends must not keep the rest of the quarantine from its repairs.
            excused = outages.left_in_quarantine if candidate.is_quarantined else frozenset()
            if candidate.name in outages.held or len(self.failed - excused) > self.max_failures:
                return False
            if self._awaits_canary(candidate, in_turn, excused, after_soaks):
                return False
            failed = (self.failed | outages.failed) - excused - names
            if len(failed) > self.max_failures and not candidate.is_down:
                return False
            if not self._has_room(candidate, [*in_turn, *team[:index]], outages, excused):
                return False
        return True

    def _awaits_canary(
        self,
        candidate: Candidate,
        in_turn: list[Candidate],
        excused: frozenset[str],
        after_soaks: bool,
    ) -> bool:
        kind, canaries = candidate.kind, self.canaries
        if kind in canaries.proved:
            return False
        if kind in canaries.soaking:
            return not after_soaks
        if any(each.kind == kind and each.name not in self.waiting_for_jobs for each in in_turn):
            return True
        has_failed = kind in canaries.failed_soaks or canaries.lost(kind, excused)
        return bool(has_failed) and not candidate.is_down

    def _has_room(
        self,
        candidate: Candidate,
        in_turn: list[Candidate],
        outages: Outages,
        excused: frozenset[str],
    ) -> bool:
        name = candidate.name
        at_work = {other.name for other in in_turn}
        in_turns = (at_work | self.left_out | outages.by_this_tool) - {name}
        external = outages.external - {name}
        # A control plane needs its quorum, whatever a person says of the outages.
        if name in outages.control_plane and (in_turns | external) & outages.control_plane:
            return False
        if candidate.is_down:
            return True
        # A node that is out already, or was never in, takes nothing more from the fleet.
        takes_nothing = name in outages.external or not candidate.serves
        if candidate.is_quarantined:
            counted = at_work | (in_turns - excused)
        elif takes_nothing or self._ignore_outages:
            counted = in_turns
        else:
            counted = in_turns | external
        bounds = self.topology.bounds.get(name, ())
        in_parts = counted if name in self.also_out else counted.union(self.also_out)
        is_within_bounds = all(len(in_parts & bound.members) < bound.size for bound in bounds)
        return len(counted) < self.size and is_within_bounds
