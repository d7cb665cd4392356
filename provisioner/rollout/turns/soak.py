"""A canary is watched in service for `rollout.soak`, before the rest of its kind follows."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from provisioner.components.host.journal import LastTurn
from provisioner.model.values import seconds
from provisioner.rollout.context import Context
from provisioner.rollout.turns.canaries import Canaries
from provisioner.rollout.turns.fleet import Fleet
from provisioner.rollout.turns.subject import Subject
from provisioner.rollout.turns.units import Units

_LOOK_SECONDS = 300


@dataclass
class _Soak:
    canaries: list[Subject]  # a node, or those of a unit
    ends: float  # these two are by the monotonic clock
    next_look: float
    is_of_this_run: bool = True
    had_same_change: bool = True


class Soaks:
    def __init__(self, context: Context, canaries: Canaries, fleet: Fleet) -> None:
        self._context = context
        self._clock = context.clock
        self._canaries = canaries
        self._fleet = fleet
        self._seconds = seconds(context.inventory.rollout.soak or "")
        self._soaks: dict[Hashable, _Soak] = {}

    def take_over(self, due: Sequence[Subject], others: Iterable[Subject], units: Units) -> None:
        """Go on with the soaks of earlier runs, whose canaries are among the `others`.

        One that had the same change spares this run's canary its soak. One that had another is
        only seen through its time.
        """
        if not self._canaries.needs_soak:
            return
        goals = defaultdict(set)
        for subject in due:
            goals[subject.kind].add(subject.goal)
        forerunners: dict[Hashable, dict[Subject, LastTurn]] = defaultdict(dict)
        for subject in others:
            last = subject.last_turn
            if not (last and subject.kind in goals and self._is_worth_watching(subject)):
                continue
            if last.goal in goals[subject.kind] or last.seconds_ago < self._seconds:
                forerunners[subject.kind][subject] = last
        for kind, turns in forerunners.items():
            soaks = [self._resumed(team, turns, goals[kind]) for team in units.teams(turns)]
            # Once one has soaked well, a fault on another is no longer the canary's.
            self._soaks[kind] = min(
                soaks,
                key=lambda soak: (not soak.had_same_change, bool(self._fault(soak)), soak.ends),
            )
            self._canaries.soaking.add(kind)

    def _is_worth_watching(self, subject: Subject) -> bool:
        """A node that gets no work cannot pass a soak. It can still have failed one."""
        if subject.status.failure or subject.is_unfinished:
            return False
        is_closed = self._fleet.is_closed_by_others(subject.status.name)
        if not is_closed or self._was_drained_in_its_soak(subject):
            return True
        return bool(subject.fault_since_last_turn(counts_reboot=False))

    def _was_drained_in_its_soak(self, subject: Subject) -> bool:
        """As by a site's health check, which may see a fault that the probe does not."""
        drained_at = self._fleet.drained_at(subject.status.name)
        last = subject.last_turn
        if not (drained_at and last and last.ended):
            return False
        # Slurm works only while the clocks of its machines agree.
        return 0 < (drained_at - last.ended).total_seconds() <= self._seconds

    def _resumed(
        self, team: Sequence[Subject], turns: Mapping[Subject, LastTurn], goals: Collection[str]
    ) -> _Soak:
        canaries = [subject for subject in team if subject in turns]
        now = self._clock.monotonic()
        soaked_for = min(turns[subject].seconds_ago for subject in canaries)
        return _Soak(
            canaries,
            ends=now + self._seconds - soaked_for,
            next_look=now,
            is_of_this_run=False,
            had_same_change=any(turns[subject].goal in goals for subject in canaries),
        )

    def begin(self, subject: Subject, kind: Hashable) -> None:
        """The node is back from its turn. Nothing happens unless it is a canary that must soak."""
        if kind not in self._canaries.soaking:
            return
        self._fleet.read_schedulers()
        if self._fleet.is_closed_by_others(subject.status.name):
            # It will get no work, and so can prove nothing. Another node goes first instead.
            if kind not in self._soaks:
                self._canaries.soaking.discard(kind)
            return
        now = self._clock.monotonic()
        earlier = self._soaks.get(kind)
        canaries = [*earlier.canaries, subject] if earlier else [subject]
        self._soaks[kind] = _Soak(
            canaries, now + self._seconds, now + min(self._seconds, _LOOK_SECONDS)
        )
        self._show(self._soaks[kind])

    def seconds_to_next_look(self) -> float:
        next_look = min((soak.next_look for soak in self._soaks.values()), default=float("inf"))
        return max(next_look - self._clock.monotonic(), 0)

    def watch(self) -> bool:
        """Look at the canaries that are due for it. Returns whether a soak has ended."""
        now = self._clock.monotonic()
        due = {kind: soak for kind, soak in self._soaks.items() if soak.next_look <= now}
        if due:
            self._fleet.read_schedulers()
        for kind, soak in due.items():
            for subject in soak.canaries:
                subject.look()
            is_over = now >= soak.ends
            # A node that misses one look may only have a busy network. The last must be answered.
            fault = self._fault(soak) or (self._silence(soak) if is_over else None)
            if fault or is_over:
                self._end(kind, fault)
            else:
                soak.next_look = min(now + _LOOK_SECONDS, soak.ends)
                self._show(soak)
        return any(kind not in self._soaks for kind in due)

    def stop_showing(self) -> None:
        for soak in self._soaks.values():
            for subject in soak.canaries:
                self._context.show(subject.status.name, None)

    def time_left(self, kind: Hashable) -> str | None:
        soak = self._soaks.get(kind)
        if not soak:
            return None
        return (
            f"the canary {soak.canaries[0].status.name} has {self._minutes_left(soak)} min to soak"
        )

    def _fault(self, soak: _Soak) -> str | None:
        for subject in soak.canaries:
            name = subject.status.name
            if fault := subject.fault_since_last_turn(counts_reboot=soak.is_of_this_run):
                return f"the canary {name} has not stayed healthy: {fault}"
            if self._fleet.is_closed_by_others(name):
                fault = f"the canary {name} has been taken out of service during its soak"
                cause = self._fleet.why_closed(name)
                return f"{fault}: {cause}" if cause else fault
        return None

    def _silence(self, soak: _Soak) -> str | None:
        for subject in soak.canaries:
            failure = subject.status.failure
            # Only its scheduler can tell whether a health check has drained it.
            cause = failure.cause if failure else self._fleet.lack_of_scheduler(subject)
            if cause:
                name = subject.status.name
                return f"the canary {name} could not be checked after its soak: {cause}"
        return None

    def _end(self, kind: Hashable, fault: str | None) -> None:
        soak = self._soaks.pop(kind)
        if fault:
            self._canaries.failed_soaks[kind] = fault
        elif soak.is_of_this_run:
            self._canaries.proved.add(kind)
        elif soak.had_same_change:
            self._canaries.soaked_earlier.add(kind)
        self._canaries.soaking.discard(kind)
        self._context.workers.notify()
        for subject in soak.canaries:
            self._context.show(subject.status.name, None)

    def _minutes_left(self, soak: _Soak) -> int:
        return max(round((soak.ends - self._clock.monotonic()) / 60), 1)

    def _show(self, soak: _Soak) -> None:
        for subject in soak.canaries:
            self._context.show(subject.status.name, f"soak for {self._minutes_left(soak)} min more")
