"""The nodes that share one turn: a unit, or a node alone. Each has a thread of its own."""

import math
from collections.abc import Callable, Sequence
from enum import IntEnum

from provisioner.inventory.topology import Unit
from provisioner.model.finding import Finding
from provisioner.rollout.turns.canaries import Canaries, Verdict
from provisioner.rollout.turns.subject import Subject
from provisioner.rollout.turns.units import held_back
from provisioner.rollout.workers import Workers

# A node that waits for others renews its lock, and notices an interruption, this often.
_PAUSE_SECONDS = 5


class Step(IntEnum):
    """No member of a unit goes beyond a step until all have reached it."""

    DRAINED = 1
    READY_TO_CHANGE = 2
    CHANGED = 3
    FIT = 4
    VERIFIED = 5

    @classmethod
    def after_schedulers(cls, count: int) -> int:
        """The step at which so many of the schedulers have had the node back."""
        return cls.VERIFIED + count


class Team:
    def __init__(
        self, members: Sequence[Subject], unit: Unit | None, canaries: Canaries, workers: Workers
    ) -> None:
        self.unit = unit
        self.was_disrupted = any(member.is_disrupted for member in members)
        self.waiting_for_jobs: set[str] = set()
        self._canaries = canaries
        self._kinds = {member.kind for member in members}
        self._earlier_setbacks = canaries.setbacks(self._kinds)
        self._workers = workers
        self._reached: dict[str, float] = {member.status.name: 0 for member in members}
        self._unchangeable: list[str] = []
        self._staying_out: list[str] = []

    def meet(self, name: str, step: int, keep_alive: Callable[[], None]) -> None:
        """Wait until every member has reached this step, or has ended its turn."""
        self._reached[name] = step
        self._workers.notify()
        while not self._workers.wait_for(lambda: self._have_reached(step), _PAUSE_SECONDS):
            keep_alive()

    def _have_reached(self, step: int) -> bool:
        return min(self._reached.values()) >= step

    def ask_canaries(self) -> Verdict:
        return self._canaries.ask(self, self._kinds, self._earlier_setbacks)

    def await_canaries(self) -> None:
        """For a moment at most."""
        self._workers.wait_for(lambda: self.ask_canaries() != "wait", _PAUSE_SECONDS)

    def cannot_change(self, name: str) -> None:
        self._unchangeable.append(name)

    def leave(self, name: str, is_back: bool) -> None:
        if not is_back:
            # Once all were ready, one that is slow to notice that is changed like the others.
            if not self._have_reached(Step.READY_TO_CHANGE):
                self._unchangeable.append(name)
            self._staying_out.append(name)
        self._reached[name] = math.inf
        self._workers.notify()

    @property
    def obstacle_to_change(self) -> Finding | None:
        if not (self.unit and self._unchangeable):
            return None
        summary = (
            f"{self.unit.title} takes one turn, and {self._unchangeable[0]} could not begin it"
        )
        return held_back(summary)

    @property
    def obstacle_to_return(self) -> Finding | None:
        if not (self.unit and self._staying_out):
            return None
        summary = (
            f"{self.unit.title} returns as one, so this node stays out of service until "
            f"{self._staying_out[0]} is ready too. Apply again once that is mended, or has been "
            "set `out_of_service` in the inventory"
        )
        return held_back(summary)
