"""For the progress display: what the nodes of a running rollout wait for, and the time left."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import median

from provisioner.inventory.topology import Bound
from provisioner.model.order import Tally
from provisioner.model.values import seconds
from provisioner.rollout.context import Context
from provisioner.rollout.preview import constraints
from provisioner.rollout.preview.lengths import Lengths
from provisioner.rollout.turns.hindrances import Hindrances
from provisioner.rollout.turns.slots import Candidate, Ending, Outages, Slots
from provisioner.rollout.turns.subject import Subject


class Tallies:
    def __init__(self, context: Context, slots: Slots, subjects: Iterable[Subject]) -> None:
        """The journals of `subjects` tell how long a turn takes, until this run has seen one."""
        self._clock = context.clock
        self._soak = context.inventory.rollout.soak
        self._slots = slots
        subjects = list(subjects)
        lengths = Lengths(subjects)
        self._recorded = {each.status.name: lengths.of(each) for each in subjects}
        self._measured: dict[Hashable, list[float]] = defaultdict(list)
        self._began: dict[str, float] = {}
        self._canary_returned: dict[Hashable, float] = {}
        self._is_done: dict[str, bool] = {}
        self._last = Tally(0, 0, 0, {}, None)
        self._last_made_at = self._clock.monotonic()

    def begin(self, name: str) -> None:
        self._began[name] = self._clock.monotonic()
        self._is_done.pop(name, None)

    def end(self, subject: Subject, kind: Hashable, ending: Ending) -> None:
        name, now = subject.status.name, self._clock.monotonic()
        self._is_done[name] = ending in ("back", "skipped") and not subject.status.is_stopped
        if ending == "back":
            self._measured[kind].append(now - self._began[name])
            self._canary_returned.setdefault(kind, now)

    def now(
        self,
        teams: Iterable[tuple[Sequence[Subject], Sequence[Candidate]]],
        hindrances: Hindrances,
        outages: Outages,
    ) -> Tally:
        """`teams` are the turns that have not begun."""
        waiting: dict[str, list[str]] = defaultdict(list)
        to_come: list[Candidate] = []
        reasons: dict[Hashable, str] = {}  # for the teams that the slots treat alike
        for team, candidates in teams:
            if hindrance := hindrances.obstacle_to_turn(team[0], outages):
                why = hindrance.headline
            else:
                likeness = self._slots.likeness(candidates, outages)
                if likeness not in reasons:
                    reasons[likeness] = self._refusal(candidates, outages)
                why = reasons[likeness]
                to_come += candidates
            waiting[why] += [each.name for each in candidates]
        names = {name for own in waiting.values() for name in own}
        ended = [is_done for name, is_done in self._is_done.items() if name not in names]
        left = self._seconds_left(to_come, outages)
        in_flight = len(self._slots.running)
        self._last = Tally(ended.count(True), ended.count(False), in_flight, waiting, left)
        self._last_made_at = self._clock.monotonic()
        return self._last

    def after_endings(self, names: Iterable[str]) -> Tally:
        """The last tally with these turns counted. Unlike `now`, it looks at no waiting node."""
        last, now = self._last, self._clock.monotonic()
        ended = [self._is_done[name] for name in names]
        left = None
        if last.seconds_left is not None and not self._slots.failed:
            left = last.seconds_left - (now - self._last_made_at)
        self._last = replace(
            last,
            done=last.done + ended.count(True),
            not_done=last.not_done + ended.count(False),
            in_flight=len(self._slots.running),
            seconds_left=left,
        )
        self._last_made_at = now
        return self._last

    def _refusal(self, team: Sequence[Candidate], outages: Outages) -> str:
        cause = constraints.binding(self._slots, team, outages)
        return f"for {constraints.described(self._slots, cause, outages, self._soak)}"

    def _seconds_left(self, to_come: Sequence[Candidate], outages: Outages) -> float | None:
        """The canaries, and then all other work through the narrowest of its budgets."""
        slots, now = self._slots, self._clock.monotonic()
        if slots.failed or slots.canaries.failed_soaks or not (to_come or slots.running):
            return None
        usual = {kind: median(samples) for kind, samples in self._measured.items()}
        work: dict[str, float] = {}
        for each in (*slots.running.values(), *to_come):
            length = usual.get(each.kind, self._recorded.get(each.name))
            if length is None:
                return None
            spent = now - self._began[each.name] if each.name in slots.running else 0
            work[each.name] = max(length - spent, 0)
        canaries = self._seconds_for_canaries(to_come, work)
        out = (outages.by_this_tool | outages.external | slots.left_out) - work.keys()
        in_bounds: dict[Bound, float] = defaultdict(float)
        for name, length in work.items():
            for bound in slots.topology.bounds.get(name, ()):
                in_bounds[bound] += length
        budgets = [(min(slots.size - len(out), slots.at_once), sum(work.values()))]
        budgets += [(b.size - len(out & b.members), total) for b, total in in_bounds.items()]
        if any(size <= 0 for size, _ in budgets):
            return None
        longest = max(work.values(), default=0)
        return canaries + max(longest, *(total / size for size, total in budgets))

    def _seconds_for_canaries(self, to_come: Sequence[Candidate], work: dict[str, float]) -> float:
        """With their soaks. Their own turns are taken out of `work`."""
        canaries, now = self._slots.canaries, self._clock.monotonic()
        soak = seconds(self._soak or "") if canaries.needs_soak else 0
        longest = 0.0
        for kind, names in self._unproved(to_come).items():
            if kind in canaries.soaking:
                longest = max(longest, self._canary_returned.get(kind, now) + soak - now)
            elif len(names) > 1:
                own_soak = 0 if kind in canaries.soaked_earlier else soak
                longest = max(longest, work.pop(names[0]) + own_soak)
        return longest

    def _unproved(self, to_come: Sequence[Candidate]) -> Mapping[Hashable, Sequence[str]]:
        names = defaultdict(list)
        for each in (*self._slots.running.values(), *to_come):
            if each.kind not in self._slots.canaries.proved:
                names[each.kind].append(each.name)
        return names
