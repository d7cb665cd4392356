"""The fleet as a survey has left it, in the forms that the loop's own classes ask for.

Nothing here writes, and nothing asks a node again.
"""

import threading
from collections.abc import Collection, Hashable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import NoReturn

from provisioner.rollout.context import Context
from provisioner.rollout.nodes.apply import runs_control_plane
from provisioner.rollout.nodes.subject import NodeSubject
from provisioner.rollout.schedulers.protocol import Unreadable
from provisioner.rollout.turns.fleet import Absence, Fleet
from provisioner.rollout.turns.idle_first import IdleFirst
from provisioner.rollout.turns.taken_down import TakenDown
from provisioner.status import Status


class ImaginedClock:
    def __init__(self, start: datetime) -> None:
        self._start = start
        self._seconds = 0.0

    def monotonic(self) -> float:
        return self._seconds

    def now(self) -> datetime:
        return self._start + timedelta(seconds=self._seconds)

    def sleep(self, seconds: float) -> None:
        self._seconds += seconds


class NoEngine:
    def __init__(self, forks: int) -> None:
        self.forks = forks
        self.cancel = threading.Event()

    def call(self, *_: object, **__: object) -> NoReturn:
        raise AssertionError("a preview must not reach a node")

    change = reap = call


class SurveyedSubject(NodeSubject):
    """A node as it will be once its harmless work is done."""

    has_had_turn = False

    @cached_property
    def kind(self) -> Hashable:
        return super().kind

    @cached_property
    def is_unfinished(self) -> bool:
        return super().is_unfinished

    @cached_property
    def is_due(self) -> bool:
        if self.status.is_stopped or not self.status.plan.forecast:
            return False
        return not self.obstacle_to_change(assumes_idle=True) or super().is_due

    def look(self) -> None:
        """The survey's look is the only one."""

    def fault_since_last_turn(self, counts_reboot: bool) -> str | None:
        return None if self.has_had_turn else super().fault_since_last_turn(counts_reboot)


class SurveyedFleet(Fleet):
    """The survey stands in for the roll call, and the schedulers are read once."""

    def __init__(self, context: Context, statuses: Sequence[Status]) -> None:
        control_plane = {status.name for status in statuses if runs_control_plane(status)}
        super().__init__(context, TakenDown(context, ()), control_plane, uses_ssh=True)
        self._statuses = statuses
        self._returned: set[str] = set()
        super().read_schedulers()
        self.look((), (), ())

    @property
    def unread(self) -> list[str]:
        return [str(error) for error in self._errors]

    def read_schedulers(self) -> None:
        """Their first answers hold."""

    def is_back(self, name: str) -> bool:
        """Returns whether that ends an absence. One of the node's own outlasts its turn."""
        if name not in self.absences or not self.absences[name].cause.is_by_this_tool:
            return False
        del self.absences[name]
        self._returned.add(name)
        return True

    def is_closed_by_others(self, name: str) -> bool:
        return name not in self._returned and super().is_closed_by_others(name)

    def _call_roll(self, names: Sequence[str], going_down: Collection[str]) -> dict[str, Absence]:
        self._taken_down.calls((), ())  # this reads the controller's notes
        found = {status.name: self._absence_by_survey(status) for status in self._statuses}
        return {name: absence for name, absence in found.items() if absence}

    def _absence_by_survey(self, status: Status) -> Absence | None:
        if status.facts:
            host = status.facts.host
            is_unfinished = bool(host.journal.turn) or host.disrupted
            return self._absence_by_us(host.lock, is_unfinished, host.journal.turn_failed)
        if status.failure and status.failure.unreachable:
            return self._absence_by_silence(status.name, is_unreachable=True)
        return None


class SurveyedJobs(IdleFirst):
    """It asks once, even for a single node, and keeps what went wrong."""

    def __init__(self, context: Context) -> None:
        super().__init__((), context.clock)
        self.unread: list[str] = []
        for scheduler in context.schedulers:
            try:
                self._workloads |= scheduler.workloads()
            except Unreadable as error:
                self.unread.append(str(error))


def names_by_cause(absences: Mapping[str, Absence]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name, absence in absences.items():
        names.setdefault(absence.cause.value, []).append(name)
    return names
