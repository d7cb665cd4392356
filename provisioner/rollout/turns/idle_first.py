"""The order in which nodes are offered their turns: those that make the rollout wait least."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from provisioner.clock import Clock
from provisioner.rollout.schedulers.protocol import Scheduler, Unreadable, Workload
from provisioner.rollout.turns.subject import Subject

# To list a cluster's jobs is costly, and an order that is a little old does no harm.
_FRESH_SECONDS = 60
_NEVER = datetime.max.replace(tzinfo=UTC)


class IdleFirst:
    def __init__(self, schedulers: Sequence[Scheduler], clock: Clock) -> None:
        self._schedulers = schedulers
        self._clock = clock
        self._workloads: dict[str, Workload] = {}
        self._read_at: float | None = None

    def sorted(self, teams: Sequence[list[Subject]]) -> list[list[Subject]]:
        """Each team takes one turn. Those that are alike keep the inventory's order."""
        if len(teams) > 1:
            self._read()
        return sorted(teams, key=self._rank)

    def workload(self, subject: Subject) -> Workload:
        """Where no scheduler tells, the last look at the node does."""
        return self._workloads.get(subject.status.name) or Workload(jobs=int(subject.is_busy))

    def _read(self) -> None:
        now = self._clock.monotonic()
        if self._read_at is not None and now - self._read_at < _FRESH_SECONDS:
            return
        self._read_at = now
        for scheduler in self._schedulers:
            with suppress(Unreadable):
                self._workloads |= scheduler.workloads()

    def _rank(self, team: Sequence[Subject]) -> tuple[bool, bool, datetime]:
        """Unfinished turns come first, then the idle, and then those whose jobs end soonest."""
        busy = [workload for workload in map(self.workload, team) if workload.jobs]
        due_to_end = max((workload.due_to_end or _NEVER for workload in busy), default=_NEVER)
        return not any(member.is_unfinished for member in team), bool(busy), due_to_end
