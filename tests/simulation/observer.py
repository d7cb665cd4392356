"""Judges a simulation by what really happens to its machines. It imports nothing of the product."""

import math
from dataclasses import dataclass, field

SAFE, RESTART, REBOOT = range(3)
LEVELS = {
    "set_holds": SAFE,
    "set_persistence": RESTART,
    "reset_gpus": RESTART,
    "transact": REBOOT,
    "reboot": REBOOT,
}

_FRESH_SECONDS = 60  # how old a look may be that proves a node well


class Violation(BaseException):
    """The loop must not be able to catch it."""


@dataclass
class Order:
    """What a person asked of one run."""

    name: str
    workstation: str
    selected: list
    allowed: dict = field(default_factory=dict)  # the level that each node may be disrupted to
    ignores_outages: bool = False
    is_unattended: bool = False
    started: float = 0
    last_step: float = 0  # when it last began a change, or else when it started
    last_probe: dict = field(default_factory=dict)  # when it last saw each node


def _symptom(fault):
    """One that goes and comes back within a turn leaves the node no worse than it was."""
    return fault.signal, fault.gpu


def _scheduler_of(machine):
    if machine.slurm:
        return "slurm"
    return "kubernetes" if machine.is_in_kubernetes else None


class Observer:
    def __init__(self, world):
        self._world = world
        self._claimed = {}  # when each node was last locked, and from which workstation
        self._ours = {}  # the nodes that the tool has out of service, and whether each was serving
        self._served = {}  # by a node and the time of its claim: whether it served then
        self._away_since = {}  # dead, in quarantine, or cordoned by someone else
        self._mismatched_since = {}  # it does not answer, or differs from the inventory
        self._drained_since = {}  # the tool has drained or cordoned it
        self._foreign_hold_since = {}
        self._silent_since = {}  # its GPUs do not all answer
        self._last_away = {}  # the last moment at which each node did not answer
        self._last_touched = {}  # by a step or a probe
        self._unreachable, self._in_step = set(), set()
        self._dead_since = {}
        self._down_since = {}  # its GPUs are silent, or have a fault
        self._disrupted_since = {}  # while it is drained or cordoned for a turn
        self._came_with = {}  # the symptoms that each node had when that turn claimed it
        self._quarantined, self._down = set(), set()
        self._last_quarantined, self._last_down = {}, {}  # the last moment at which each node was
        self._down_in_slurm, self._last_down_in_slurm = set(), {}
        self._gpu_faults = {}  # of each node: those that it has now, by when they struck
        self._repairs = {}  # of each node: the steps made since anything new befell its GPUs
        self._sick_gpus = {}  # how many each node had then
        self._clock_errors = {}
        self._last_unreadable = {}  # when each scheduler's silence ended: infinity while it lasts
        self._last_listed_not_ready = {}

    def update(self, machine):
        """Call it whenever a machine's state may have changed."""
        name, now = machine.name, self._world.clock.monotonic()
        is_closed = machine.has_foreign_cordon or machine.is_quarantined
        is_closed = is_closed or machine.is_down_in_slurm
        is_down = not machine.gpus_work or bool(machine.health.faults)
        self._update_gpu_faults(machine, now)
        for record, holds in (
            (self._away_since, not machine.is_reachable or is_closed),
            (self._dead_since, not machine.is_reachable),
            (self._down_since, is_down),
            (self._mismatched_since, not self._matches(machine)),
            (self._drained_since, machine.is_drained or machine.has_our_cordon),
            (self._silent_since, not machine.gpus_work),
            (self._foreign_hold_since, machine.has_foreign_hold),
        ):
            if holds:
                record.setdefault(name, now)
            else:
                record.pop(name, None)
        for members, last, holds in (
            (self._unreachable, self._last_away, not machine.is_reachable),
            (self._in_step, self._last_touched, machine.step_under_way),
            (self._quarantined, self._last_quarantined, machine.is_quarantined),
            (self._down, self._last_down, is_down),
            (self._down_in_slurm, self._last_down_in_slurm, machine.is_down_in_slurm),
        ):
            if holds:
                members.add(name)
            elif name in members:
                members.remove(name)
                last[name] = now
        is_up = machine.is_reachable and not machine.step_under_way
        if is_up and name not in self._drained_since and not self._is_known_silent(name):
            self._ours.pop(name, None)
        if name not in self._drained_since:
            self._disrupted_since.pop(name, None)

    def _update_gpu_faults(self, machine, now):
        name = machine.name
        earlier = self._gpu_faults.get(name, {})
        self._gpu_faults[name] = {fault: earlier.get(fault, now) for fault in machine.health.faults}
        # The node's own clock says how long ago a repair was tried.
        was_clock_set = self._clock_errors.get(name, 0) != machine.clock_error
        self._clock_errors[name] = machine.clock_error
        if was_clock_set or self._gpu_faults[name].keys() - earlier.keys():
            self._repairs[name] = []
            self._sick_gpus[name] = len({fault.gpu for fault in machine.health.faults})

    def _is_known_silent(self, name):
        """Whether its GPUs were silent by its last step or probe, so that the tool could know."""
        return self._silent_since.get(name, math.inf) <= self._last_touched.get(name, -1)

    def scheduler_falls_silent(self, scheduler):
        self._last_unreadable[scheduler] = math.inf

    def scheduler_answers(self, scheduler):
        now = self._world.clock.monotonic()
        self._last_unreadable[scheduler] = min(self._last_unreadable[scheduler], now)

    def lists_nodes(self, order):
        """Kubernetes shows a node that does not answer as NotReady, which is like Slurm's DOWN."""
        for name in self._unreachable:
            if self._world.machines[name].is_in_kubernetes:
                self._last_listed_not_ready[order.name, name] = self._world.clock.monotonic()

    def locked(self, order, machine):
        self._claimed[machine.name] = (self._world.clock.monotonic(), order.workstation)
        if machine.name not in self._disrupted_since:
            self._came_with[machine.name] = set(map(_symptom, machine.health.faults))

    def unlocked(self, order, machine):
        """Only a soak depends on it."""

    def probed(self, order, machine):
        now = self._world.clock.monotonic()
        self._last_touched[machine.name] = order.last_probe[machine.name] = now

    def takes_out(self, order, machine):
        """A hook, a cordon or a disruptive step is about to take effect."""
        name = machine.name
        # A member of a unit is drained with the others, even if it has nothing to change.
        unit = self._world.shape.units.get(name, [name])
        if name not in order.selected or all(order.allowed.get(each) == SAFE for each in unit):
            raise Violation(f"{order.name} takes {name} out of service without permission")
        if name in self._ours:
            return
        claimed = self._claimed[name][0]
        is_closed = machine.has_foreign_cordon or self._was_quarantined(name, claimed)
        is_closed = is_closed or self._last_down_in_slurm.get(name, -1) >= claimed
        is_closed = is_closed or machine.is_down_in_slurm
        is_closed = is_closed or self._last_listed_not_ready.get((order.name, name), -1) >= claimed
        # A node that one step of a turn has brought to life does not serve before the next.
        serves = self._served.setdefault((name, claimed), machine.gpus_work and not is_closed)
        self._ours[name] = serves
        # One that an earlier turn has left unable to work holds its slot already.
        is_fit = serves and not self._came_with[name]
        if is_fit or not machine.was_left_unfinished:
            self._check_budget(order, name, serves and not order.ignores_outages)

    def _check_budget(self, order, name, counts_outages):
        claimed = self._claimed[name][0]
        # What goes wrong after the node was claimed is not the run's doing.
        out = {other for other in self._ours if self._claimed[other][0] <= claimed}
        if counts_outages:
            away = {other for other, since in self._away_since.items() if since < claimed}
            out |= {other for other in away if not self._is_hidden_from(name, other, claimed)}
        else:
            # Of a dead node, only the workstation that took it down is sure to know that it did.
            out = {other for other in out if self._could_know_of(order, other, claimed)}
        if self._was_quarantined(name, claimed):
            out -= {other for other in out - {name} if self._rested_in_quarantine(other, claimed)}
        if len(out) > self._world.budget:
            listed = ", ".join(sorted(out))
            raise Violation(f"{order.name} takes {name} out, and exceeds the budget: {listed}")
        for title, members, size in self._world.shape.bounds:
            if name in members and len(out & members) > size:
                listed = ", ".join(sorted(out & members))
                raise Violation(f"{order.name} takes {name} out, too many of {title}: {listed}")

    def _is_hidden_from(self, name, other, since):
        """Whether only a silent scheduler, which `name` is no part of, has `other` as out."""
        machines = self._world.machines
        scheduler = _scheduler_of(machines[other])
        was_silent = self._last_unreadable.get(scheduler, -1) >= since
        has_answered = self._dead_since.get(other, math.inf) >= since
        return was_silent and has_answered and scheduler != _scheduler_of(machines[name])

    def _was_quarantined(self, name, since):
        return name in self._quarantined or self._last_quarantined.get(name, -1) >= since

    def _rested_in_quarantine(self, name, since):
        """Whether it may have been in quarantine, answering, and with no run at work on it."""
        has_answered = self._dead_since.get(name, math.inf) >= since
        is_worked_on = name in self._in_step and self._world.machines[name].is_reachable
        return self._was_quarantined(name, since) and has_answered and not is_worked_on

    def _could_know_of(self, order, name, since):
        world = self._world
        remembers = self._claimed[name][1] == order.workstation and world.can_write_on_controllers
        was_away = name in self._unreachable or self._last_away.get(name, -1) >= since
        return remembers or not was_away

    def steps(self, order, machine, step):
        name, level = machine.name, LEVELS[step]
        order.last_step = self._world.clock.monotonic()
        if name not in order.selected or level > order.allowed[name]:
            raise Violation(f"{order.name} goes beyond its permission on {name}: {step}")
        if machine.paused_since is not None and machine.paused_since < self._claimed[name][0]:
            raise Violation(f"{order.name} changes {name}, which is paused")
        if level > SAFE:
            if machine.jobs:
                raise Violation(f"{order.name} disrupts {name} under a job: {step}")
            self.takes_out(order, machine)
            if name in self._drained_since:
                self._disrupted_since.setdefault(name, order.last_step)
        if step in ("reset_gpus", "reboot") and machine.gpus_work and machine.health.faults:
            self._count_repair(order, machine, step)

    def _count_repair(self, order, machine, step):
        """Each rung is tried at most once for each GPU, once the run has seen its faults."""
        if max(self._gpu_faults[machine.name].values()) > order.last_probe[machine.name]:
            return
        repairs = self._repairs[machine.name]
        repairs.append(step)
        if repairs.count(step) > self._sick_gpus[machine.name]:
            raise Violation(
                f"{order.name} repeats a repair that has not helped {machine.name}: {step}"
            )

    def evicts(self, order, machine):
        if order.name not in (machine.files.get("lock.json") or "") and not machine.journal.get(
            "turn"
        ):
            raise Violation(f"{order.name} evicts a pod from {machine.name} outside a turn")
        self.takes_out(order, machine)

    def quarantines(self, order, machine):
        name = machine.name
        is_paused = machine.paused_since is not None and machine.paused_since < order.started
        if not order.is_unattended or name not in order.selected or is_paused:
            raise Violation(f"{order.name} quarantines {name} without permission")
        if name not in self._down and self._last_down.get(name, -1) < order.last_probe[name]:
            raise Violation(f"{order.name} quarantines {name}, which is not down")
        if len(self._quarantined) >= self._world.quarantine_limit:
            listed = ", ".join(sorted(self._quarantined))
            raise Violation(f"{order.name} quarantines {name} beyond the limit: {listed}")

    def meets_foreign_hold(self, order, machine):
        if self._foreign_hold_since[machine.name] < self._claimed[machine.name][0]:
            raise Violation(f"{order.name} would lift someone else's hold on {machine.name}")

    def hands_back(self, order, machine):
        """The after hook is about to run, or a cordon to be lifted."""
        if self._is_known_silent(machine.name):
            raise Violation(f"{order.name} hands {machine.name} back, and its GPUs do not answer")
        disrupted = self._disrupted_since.get(machine.name, math.inf)
        for fault, since in self._gpu_faults[machine.name].items():
            is_new = since > disrupted and _symptom(fault) not in self._came_with[machine.name]
            if is_new and since <= order.last_probe[machine.name]:
                raise Violation(f"{order.name} hands {machine.name} back with a new fault")

    def uncordons(self, order, machine):
        if machine.has_foreign_cordon:
            raise Violation(f"{order.name} lifts someone else's cordon from {machine.name}")
        if machine.is_quarantined:
            self._ends_quarantine(order, machine)
        self.hands_back(order, machine)

    def _ends_quarantine(self, order, machine):
        name, now = machine.name, self._world.clock.monotonic()
        if not order.is_unattended or name not in order.selected:
            raise Violation(f"{order.name} ends the quarantine of {name} without permission")
        if machine.step_under_way or machine.is_drained or machine.journal.get("turn"):
            raise Violation(f"{order.name} ends the quarantine of {name} under a turn")
        if self._down_since.get(name, math.inf) <= max(
            order.last_probe[name], now - _FRESH_SECONDS
        ):
            raise Violation(f"{order.name} ends the quarantine of {name}, which is down")

    def exits(self, order, code):
        wrong = [name for name in order.selected if self._amiss_since(name) <= order.last_step]
        if code == 0 and wrong:
            raise Violation(f"{order.name} exits 0, but {', '.join(wrong)} does not match")

    def _amiss_since(self, name):
        """When the oldest of its present faults began: a mismatch, or the tool's drain."""
        records = (self._mismatched_since, self._drained_since)
        return min(record.get(name, math.inf) for record in records)

    def hangs(self, order):
        raise Violation(f"{order.name} never ends")

    def converges(self, order, code):
        """The faults have stopped, and this run has ended."""
        if code != 0:
            raise Violation(f"{order.name} exits {code}, although the faults have stopped")
        for machine in self._world.machines.values():
            owed = machine.journal.get("turn") or machine.journal.get("disrupted")
            # The locks of earlier runs have expired.
            is_locked = order.name in (machine.files.get("lock.json") or "")
            is_drained = machine.name in self._drained_since or machine.is_quarantined
            is_marked = order.is_unattended and self._world.annotations.get(machine.name)
            if not self._matches(machine) or is_drained or owed or is_locked or is_marked:
                raise Violation(f"{machine.name} is not converged, or something is owed to it")

    def _matches(self, machine):
        has_driver = machine.installed == machine.loaded == self._world.wanted_driver
        is_set_up = has_driver and machine.has_holds and machine.has_persistence
        return machine.is_reachable and is_set_up and not machine.health.faults
