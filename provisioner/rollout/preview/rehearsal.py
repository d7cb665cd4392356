"""Play a rollout through in imagined time, in which every turn goes well.

The loop's own `Slots`, `Hindrances`, `Soaks` and `IdleFirst` decide. This file only moves the
clock, as turns end and windows open.
"""

import heapq
import math
from collections.abc import Sequence
from datetime import date, datetime

from provisioner.inventory.rollout import Window
from provisioner.inventory.topology import Bound
from provisioner.model.finding import Finding
from provisioner.model.order import Wave
from provisioner.model.values import seconds
from provisioner.rollout.context import Context
from provisioner.rollout.preview import constraints, windows
from provisioner.rollout.preview.lengths import Lengths
from provisioner.rollout.preview.lines import Line, Lines, Waiting
from provisioner.rollout.preview.surveyed import SurveyedFleet, SurveyedSubject, names_by_cause
from provisioner.rollout.turns.halting import Halt
from provisioner.rollout.turns.hindrances import Hindrances
from provisioner.rollout.turns.idle_first import IdleFirst
from provisioner.rollout.turns.queue import candidates_of
from provisioner.rollout.turns.slots import Ending, Slots
from provisioner.rollout.turns.soak import Soaks
from provisioner.rollout.turns.subject import Subject
from provisioner.rollout.turns.units import Units

# What a turn of unknown length takes. It only keeps the waves apart, and is in no estimate.
_MOMENT = 2**-10


class Rehearsal:
    def __init__(
        self,
        context: Context,
        slots: Slots,
        fleet: SurveyedFleet,
        units: Units,
        soaks: Soaks,
        jobs: IdleFirst,
        lengths: Lengths,
    ) -> None:
        """The clock of `context` is an imagined one."""
        self.waves: list[Wave] = []
        self.held: dict[str, Finding] = {}
        self.out: dict[str, list[str]] = {}  # before the first turn, by the cause
        self.changed: list[Subject] = []
        self.windows_used: set[tuple[Window, date]] = set()
        self.seconds = 0.0  # for which a turn or a soak has gone on, until the last turn's end
        self.ends = context.clock.now()
        self._inventory, self._clock = context.inventory, context.clock
        self._slots, self._fleet, self._units, self._soaks = slots, fleet, units, soaks
        self._jobs, self._lengths = jobs, lengths
        self._hindrances = Hindrances(context, slots, fleet, units, soaks)
        self._outages = fleet.outages()
        self._endings: list[tuple[float, Waiting, Ending]] = []  # a heap
        self._begun: set[str] = set()
        self._seconds_at_work = 0.0
        self._openings: dict[tuple[Window, ...], datetime | None] = {}  # that are waited for

    def play(self, teams: Sequence[list[Subject]]) -> None:
        """`teams` want a turn: to be changed, or only to end an earlier run's."""
        due = [team for team in teams if any(each.is_due for each in team)]
        self.held |= self._return_to_service([t for t in teams if not any(e.is_due for e in t)])
        self.out = names_by_cause(self._fleet.absences)
        lines, fleet_budget_reason, has_stalled = self._lines(due), None, False
        while True:
            self._soaks.watch()
            self._admit(lines, fleet_budget_reason)
            fleet_budget_reason = self._described(constraints.FleetBudget())
            if not (has_stalled or self._endings or self._slots.canaries.soaking):
                # As in the loop, a node that was left out and gets no slot goes back as it is,
                # and to the end of the queue.
                has_stalled, outages = True, self._outages
                due = [team for team in due if team[0].status.name not in self._begun]
                due.sort(key=lambda team: any(each.is_unfinished for each in team))
                self._return_to_service(due)
                if outages != self._outages:
                    lines = self._lines(due)
                    continue
            if not self._pass_time():
                break
        halt = Halt(self._slots, self._fleet)
        for line in lines:
            in_vain = windows.never_open_together(line.turns[0].windows, self._clock.now())
            for turn in line.turns:
                hindrance = in_vain or self._hindrances.obstacle_to_turn(
                    turn.team[0], self._outages
                )
                self._hold(turn, hindrance or halt.reason_for(turn.team, None))

    def _return_to_service(self, teams: Sequence[list[Subject]]) -> dict[str, Finding]:
        """Those that an earlier run left out. Returns why any of them has to stay out."""
        returned = []
        reasons: dict[str, Finding] = {}
        for team in teams:
            unfinished = [each for each in team if each.is_unfinished]
            if not unfinished:
                continue
            if reason := self._hindrances.obstacle_to_return(unfinished) or _unfit(unfinished):
                reasons |= {each.status.name: reason for each in unfinished}
                continue
            for member in unfinished:
                assert isinstance(member, SurveyedSubject)
                member.is_unfinished = False
                self._fleet.is_back(member.status.name)
                returned.append(member.status.name)
                if not member.is_due:
                    self.held.pop(member.status.name, None)
        if returned:
            self.waves.append(Wave("return", returned))
            self._outages = self._fleet.outages()
        return reasons

    def _lines(self, teams: Sequence[list[Subject]]) -> Lines:
        return Lines(self._waiting(*each) for each in enumerate(self._jobs.sorted(teams)))

    def _waiting(self, place: int, team: list[Subject]) -> Waiting:
        own = (self._inventory.rollout_of(each.status.node).window for each in team)
        closing = tuple(dict.fromkeys(each for each in own if not windows.is_always_open(each)))
        candidates = candidates_of(team, self._fleet)
        members = tuple((each.traits, *self._outages.membership(each.name)) for each in candidates)
        return Waiting(place, team, candidates, closing, shape=(closing, members))

    def _admit(self, lines: Lines, fleet_budget_reason: str | None) -> None:
        """Turns that the last round did not come to have waited for `fleet_budget_reason`."""
        waited_for = lines.refused
        canaries: list[tuple[Waiting, str | None]] = []
        others: list[tuple[Waiting, str | None]] = []
        for line in lines.round():
            turn = line.turns[0]
            if self._is_refused(lines, line):
                continue
            line.take()
            is_canary = any(each.kind not in self._slots.canaries.proved for each in turn.team)
            if self._begin(turn):
                (canaries if is_canary else others).append(
                    (turn, waited_for.get(line, fleet_budget_reason))
                )
            if len(self._slots.running) >= self._slots.at_once:
                break
        if canaries:
            self.waves.append(self._wave(canaries, are_canaries=True))
        if others:
            self.waves.append(self._wave(others, are_canaries=False))

    def _is_refused(self, lines: Lines, line: Line) -> bool:
        """Whether the line's first turn is. It may move to another line, or be held for good."""
        turn, slots, outages = line.turns[0], self._slots, self._outages
        if closed := [window for window in turn.windows if not window.is_open(self._clock.now())]:
            lines.refused[line] = f"rollout.window ({closed[0]})"
            self._note_opening(turn.windows)
            return True
        if not turn.is_unhindered and (reason := self._hindrance(turn.team)):
            self._hold(line.take(), reason)
            return True
        turn.is_unhindered = True
        if slots.choose([turn.candidates], outages, most=1):
            return False
        if line.bound and constraints.refuses(slots, line.bound, turn.candidates, outages):
            lines.refused[line] = self._described(line.bound)
            return True
        cause = constraints.binding(slots, turn.candidates, outages)
        if isinstance(cause, Bound):
            line = lines.join(line.take(), cause)
        lines.refused[line] = self._described(cause)
        return True

    def _note_opening(self, closed: tuple[Window, ...]) -> None:
        now, known = self._clock.now(), self._openings.get(closed)
        if closed not in self._openings or (known and known <= now):
            self._openings[closed] = windows.next_opening(closed, now)

    def _described(self, cause: constraints.Constraint) -> str:
        soak = self._inventory.rollout.soak
        return constraints.described(self._slots, cause, self._outages, soak)

    def _hindrance(self, team: Sequence[Subject]) -> Finding | None:
        if hindrance := self._hindrances.obstacle_to_turn(team[0], self._outages):
            return hindrance
        for member in team:
            stays_busy = member.is_busy and not self._is_drained(member)
            if stays_busy and (obstacle := member.obstacle_to_change(assumes_idle=False)):
                return self._units.because_of(member, obstacle, team[0])
        return None

    def _is_drained(self, subject: Subject) -> bool:
        node = subject.status.node
        is_in_cluster = self._inventory.cluster and not node.kubernetes.exclude
        has_hook = self._inventory.rollout_of(node).hooks.before
        return bool(node.slurm or is_in_cluster or has_hook or self._fleet.is_scheduled(node.name))

    def _begin(self, turn: Waiting) -> bool:
        """Returns whether it is changed. If its jobs outlast the drain, it only holds its slots."""
        for candidate in turn.candidates:
            self._slots.start(candidate)
            self._begun.add(candidate.name)
        began, now = self._clock.monotonic(), self._clock.now()
        drain = 0.0
        for member in turn.team:
            workload = self._jobs.workload(member)
            if not (workload.jobs and workload.due_to_end):
                continue
            drain = max(drain, (workload.due_to_end - now).total_seconds())
            patience, limit = self._patience_with(member)
            if (workload.due_to_end - now).total_seconds() > patience:
                self._hold(turn, _outlasted(member, workload.due_to_end, limit))
                heapq.heappush(self._endings, (began + patience, turn, "skipped"))
                return False
        due = [member for member in turn.team if member.is_due]
        length = max((self._lengths.of(member) or _MOMENT for member in due), default=_MOMENT)
        heapq.heappush(self._endings, (began + drain + length, turn, "back"))
        self.changed += due
        self.windows_used |= {(each, windows.opened_on(each, now)) for each in turn.windows}
        return True

    def _patience_with(self, member: Subject) -> tuple[float, str]:
        """For how many seconds its jobs would be waited for from now, and what sets that limit."""
        rollout, now = self._inventory.rollout_of(member.status.node), self._clock.now()
        timeout = seconds(rollout.drain.timeout)
        closing = windows.next_closing(rollout.window, now)
        if closing and (closing - now).total_seconds() < timeout:
            return (closing - now).total_seconds(), f"rollout.window ({rollout.window})"
        return timeout, f"rollout.drain.timeout ({rollout.drain.timeout})"

    def _wave(self, begun: Sequence[tuple[Waiting, str | None]], are_canaries: bool) -> Wave:
        members = [member for turn, _ in begun for member in turn.team]
        workloads = {member.status.name: self._jobs.workload(member) for member in members}
        busy = [name for name, workload in workloads.items() if workload.jobs]
        ends = [end for name in busy if (end := workloads[name].due_to_end)]
        return Wave(
            "canary" if are_canaries else "wave",
            list(workloads),
            list(dict.fromkeys(why for _, why in begun if why)),
            busy,
            max(ends) if busy and len(ends) == len(busy) else None,
        )

    def _hold(self, turn: Waiting, reason: Finding) -> None:
        needy = [each for each in turn.team if each.is_due or each.is_unfinished]
        self.held |= {member.status.name: reason for member in needy}

    def _pass_time(self) -> bool:
        """Until the next thing happens. Returns False if nothing will."""
        clock, canaries = self._clock, self._slots.canaries
        now = clock.now()
        openings = [each for each in self._openings.values() if each and each > now]
        pause = min(
            self._endings[0][0] - clock.monotonic() if self._endings else math.inf,
            self._soaks.seconds_to_next_look(),
            (min(openings) - now).total_seconds() + _MOMENT if openings else math.inf,
        )
        if pause == math.inf:
            return False
        clock.sleep(pause)
        if self._endings or canaries.soaking:
            self._seconds_at_work += pause
        else:
            # `apply` has ended with its window. The next has canaries too, but they need not soak.
            canaries.soaked_earlier |= canaries.proved
            canaries.proved.clear()
        while self._endings and self._endings[0][0] <= clock.monotonic() + _MOMENT / 2:
            _, turn, ending = heapq.heappop(self._endings)
            self._end(turn, ending)
        return True

    def _end(self, turn: Waiting, ending: Ending) -> None:
        for member in turn.team:
            assert isinstance(member, SurveyedSubject)
            is_changed = ending == "back" and member.is_due
            self._slots.finish(member.status.name, "back" if is_changed else "skipped")
            if self._fleet.is_back(member.status.name):
                self._outages = self._fleet.outages()
            if is_changed:
                member.has_had_turn = True
                self._soaks.begin(member, member.kind)
                self.seconds, self.ends = self._seconds_at_work, self._clock.now()


def _unfit(team: Sequence[Subject]) -> Finding | None:
    fault = next(filter(None, (member.unfitness for member in team)), None)
    if not fault:
        return None
    return Finding("rollout.unfit", f"it stays out of service: {fault}", waits=True)


def _outlasted(subject: Subject, due_to_end: datetime, limit: str) -> Finding:
    summary = (
        f"the jobs of {subject.status.name} are due to end by {due_to_end:%Y-%m-%d %H:%M} UTC. If "
        f"they outlast {limit}, it is given back unchanged"
    )
    return Finding("rollout.drain", summary, waits=True)
