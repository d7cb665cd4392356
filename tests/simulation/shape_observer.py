"""The guarantees of Slurm, windows, units and soak. It too imports nothing of the product."""

import math
from dataclasses import dataclass

from tests.simulation.observer import LEVELS, SAFE, Observer, Violation

_DAY = 86400
# The longest time from a look at a scheduler to what a run does on the strength of it.
_MOMENT_SECONDS = 30


@dataclass
class Trial:
    """A node's time in service, after a run has disrupted it."""

    order: object
    kind: str
    began: float = math.inf
    unlocked: float = math.inf
    is_left_out: bool = False  # its turn has ended without its return
    was_closed_at_first: bool = False  # so it gets no work, and is no canary


class ShapeObserver(Observer):
    def __init__(self, world):
        super().__init__(world)
        self._shape = world.shape
        self._first_driver = {}
        self._turns_begun = set()  # each a node and the time of its claim
        self._in_turn = set()  # each a run's name, and that of a node that it has claimed
        self._first_step = {}  # by the same
        self._last_out = {}  # the last moment at which each node was seen to serve nobody
        self._opened_by_another = {}
        self._drained_by_another = {}
        self._slurm_looks = {}  # by a run's name and a node's
        self._last_registered = {}
        self._had_slurmd = set()  # when their turn drained them
        self._unregistered = {}  # the nodes that a run has rebooted, with their boot before that
        self._trials = {}  # the last of each node
        self._all_trials = []  # all, each with its node's name

    @property
    def _now(self):
        return self._world.clock.monotonic()

    def update(self, machine):
        name = machine.name
        was_silent = name in self._silent_since
        super().update(machine)
        self._first_driver.setdefault(name, machine.installed)
        # What the run's own steps do to the node does not count.
        is_out = was_silent or not machine.gpus_work or machine.is_quarantined
        if is_out and not self._has_been_stepped_on(name):
            self._last_out[name] = self._now
        trial = self._trials.get(name)
        if trial and name not in self._ours:
            trial.began = min(trial.began, self._now)
            if name in self._away_since and self._now <= trial.unlocked + _MOMENT_SECONDS:
                trial.was_closed_at_first = True

    def _has_been_stepped_on(self, name):
        return name in self._claimed and (name, self._claimed[name][0]) in self._first_step

    def locked(self, order, machine):
        super().locked(order, machine)
        if machine.journal.get("turn"):
            self._in_turn.add((order.name, machine.name))
        if machine.was_left_unfinished or machine.is_quarantined or not machine.gpus_work:
            self._last_out[machine.name] = self._now

    def unlocked(self, order, machine):
        trial = self._trials.get(machine.name)
        if trial and trial.began < math.inf:
            trial.unlocked = min(trial.unlocked, self._now)
        elif trial and trial.order is order:
            trial.is_left_out = True

    def takes_out(self, order, machine):
        turn = machine.name, self._claimed[machine.name][0]
        if turn not in self._turns_begun:
            self._turns_begun.add(turn)
            if not any(self._is_in_window(machine.name, each) for each in (turn[1], self._now)):
                raise Violation(f"{order.name} takes {machine.name} out outside its window")
        super().takes_out(order, machine)

    def _is_in_window(self, name, moment):
        opens, closes = self._shape.windows.get(name, (0, _DAY))
        return (moment - opens) % _DAY < closes - opens

    def steps(self, order, machine, step):
        super().steps(order, machine, step)
        if LEVELS[step] == SAFE:
            return
        turn = machine.name, self._claimed[machine.name][0]
        is_first = turn not in self._first_step
        began = self._first_step.setdefault(turn, self._now)
        if machine.slurm:
            self._check_slurm(order, machine, step, began)
        self._check_unit_is_out(order, machine, began)
        if is_first and self._shape.soak:
            self._check_soak(order, machine)
            self._begin_trial(order, machine)
        elif self._shape.soak:
            self._trials[machine.name].began = math.inf

    def hands_back(self, order, machine):
        super().hands_back(order, machine)
        self._check_unit_is_whole(order, machine)

    # Slurm.

    def looks_in_slurm(self, order, machine):
        self._slurm_looks[order.name, machine.name] = self._now

    def is_drained_by_another(self, machine):
        self._drained_by_another[machine.name] = self._now
        self.update(machine)

    def is_opened_by_another(self, machine):
        self._opened_by_another[machine.name] = self._now
        self.update(machine)

    def registers(self, machine):
        self._last_registered[machine.name] = self._now
        if self._unregistered.get(machine.name) != machine.boot_id:
            self._unregistered.pop(machine.name, None)

    def updates_slurm(self, order, machine, kills_jobs):
        name = machine.name
        if kills_jobs:
            raise Violation(f"{order.name} kills a job on {name}")
        # Slurm has no conditional update, so a drain that comes just after the look is lost.
        looked = max(self._slurm_looks.get((order.name, name), 0), self._now - _MOMENT_SECONDS)
        if machine.has_foreign_cordon and self._drained_by_another[name] <= looked:
            raise Violation(f"{order.name} lifts or rewords someone else's drain of {name}")

    def drains(self, order, machine):
        name = machine.name
        self.takes_out(order, machine)
        was_up = self._last_registered.get(name, -1) < self._claimed[name][0]
        if was_up and not (machine.is_down_in_slurm or machine.was_left_unfinished):
            self._had_slurmd.add(name)

    def resumes(self, order, machine):
        name = machine.name
        if name in self._had_slurmd and name in self._unregistered:
            raise Violation(f"{order.name} resumes {name} before slurmd has registered its GPUs")
        self._had_slurmd.discard(name)
        self.hands_back(order, machine)

    def _check_slurm(self, order, machine, step, began):
        name, slurm = machine.name, machine.slurm
        if step == "reboot":
            self._unregistered[name] = machine.boot_id
        if self._was_opened_in_mid_turn(name, began):
            self._had_slurmd.discard(name)
        elif slurm.has_jobs(name):
            raise Violation(f"{order.name} disrupts {name} under a job of Slurm's: {step}")
        elif not slurm.is_drained(name):
            raise Violation(f"{order.name} disrupts {name}, which Slurm may give a job: {step}")

    def _was_opened_in_mid_turn(self, name, began):
        """Nothing stops a person from resuming a node once the changes have begun."""
        return self._opened_by_another.get(name, -math.inf) >= began - _MOMENT_SECONDS

    # Units.

    def _others(self, machine):
        members = self._shape.units.get(machine.name, ())
        return [self._world.machines[name] for name in members if name != machine.name]

    def _may_get_work(self, order, machine):
        if not self._shape.has_hooks and self._shape.schedulers[machine.name] == "none":
            # Nothing can keep work from such a node. That it is in the turn is all that can be had.
            return machine.is_reachable and (order.name, machine.name) not in self._in_turn
        is_closed = machine.has_foreign_cordon or machine.is_quarantined
        return not is_closed and machine.name not in self._drained_since

    def _check_unit_is_out(self, order, machine, began):
        catches_up = self._last_out.get(machine.name, -1) >= order.started
        for other in self._others(machine):
            if self._was_opened_in_mid_turn(other.name, began):
                continue
            is_behind = other.installed != self._world.wanted_driver and other.gpus_work
            if self._may_get_work(order, other) and (is_behind or not catches_up):
                raise Violation(
                    f"{order.name} disrupts {machine.name} while {other.name} of its unit serves"
                )

    def _check_unit_is_whole(self, order, machine):
        members = [machine, *self._others(machine)]
        wanted = self._world.wanted_driver
        changed = [each for each in members if each.installed != self._first_driver[each.name]]
        behind = [each.name for each in members if each.installed != wanted]
        behind += [each.name for each in changed if each.loaded != wanted and not each.edits]
        # Those that catch up with a member that has served all along return one by one.
        catch_up = any(
            each not in changed and each.name not in behind and self._may_get_work(order, each)
            for each in members[1:]
        )
        if len(members) > 1 and changed and behind and not catch_up:
            raise Violation(
                f"{order.name} hands {machine.name} back, and its unit is half changed: "
                f"{', '.join(behind)} is behind"
            )

    # The soak.

    def _begin_trial(self, order, machine):
        trial = self._trials[machine.name] = Trial(order, machine.model)
        self._all_trials.append((machine.name, trial))

    def _check_soak(self, order, machine):
        # A node that an earlier turn has left unable to work has nothing more to lose.
        if order.is_unattended or machine.was_left_unfinished:
            return
        unit = self._shape.units.get(machine.name, [machine.name])
        trials = [(name, trial) for name, trial in self._all_trials if trial.kind == machine.model]
        canaries = [
            name
            for name, trial in trials
            if name not in unit and not trial.was_closed_at_first
            if trial.order is order or self._is_left_soaking(order, name, trial)
            if not self._is_excused_in_quarantine(name, trial, machine)
        ]
        if canaries and not any(self._has_soaked(order, name, trial) for name, trial in trials):
            raise Violation(
                f"{order.name} changes {machine.name} before {canaries[0]} has passed its soak"
            )

    def _is_excused_in_quarantine(self, name, trial, follower):
        """A node that its turn has not mended does not hold back the rest of the quarantine."""
        claimed = self._claimed[follower.name][0]
        is_resting = trial.is_left_out and self._rested_in_quarantine(name, claimed)
        return is_resting and self._was_quarantined(follower.name, claimed)

    def _is_left_soaking(self, order, name, trial):
        """Whether the run has found an earlier one's canary well, and in service."""
        if trial.order.is_unattended or name not in order.selected:
            return False
        machine = self._world.machines[name]
        is_untouched = self._claimed[name][0] < trial.unlocked < order.started
        is_well = self._matches(machine) and name not in self._away_since
        has_answered = self._last_away.get(name, -1) < order.started
        was_opened = self._opened_by_another.get(name, -1) > trial.unlocked
        return is_untouched and is_well and has_answered and not (was_opened or machine.edits)

    def _has_soaked(self, order, name, trial):
        """A trouble that has passed may have fallen between two looks."""
        # A later run knows only by the node's own clock how long ago it returned.
        if trial.order is not order and self._world.machines[name].clock_error:
            return True
        ends = trial.began + self._shape.soak
        troubles = [record.get(name, math.inf) for record in (self._down_since, self._away_since)]
        return ends <= self._now + 1 and not any(trial.unlocked < each < ends for each in troubles)
