"""Judges a simulation by what really happens to its machines. It imports nothing of the product."""

import math
from dataclasses import dataclass, field

SAFE, RESTART, REBOOT = range(3)
LEVELS = {"set_holds": SAFE, "set_persistence": RESTART, "transact": REBOOT, "reboot": REBOOT}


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
    last_step: float = 0  # when it last began a change, or else when it started


class Observer:
    def __init__(self, world):
        self._world = world
        self._claimed = {}  # when each node was last locked, and from which workstation
        self._ours = {}  # the nodes that the tool has out of service, and whether each was serving
        self._away_since = {}  # dead, or cordoned by someone else
        self._mismatched_since = {}  # it does not answer, or differs from the inventory
        self._drained_since = {}  # the tool has drained or cordoned it
        self._foreign_hold_since = {}
        self._silent_since = {}  # its GPUs do not all answer
        self._last_away = {}  # the last moment at which each node did not answer
        self._last_touched = {}  # by a step or a probe
        self._unreachable, self._in_step = set(), set()

    def update(self, machine):
        """Call it whenever a machine's state may have changed."""
        name, now = machine.name, self._world.clock.monotonic()
        for record, holds in (
            (self._away_since, not machine.is_reachable or machine.has_foreign_cordon),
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
        ):
            if holds:
                members.add(name)
            elif name in members:
                members.remove(name)
                last[name] = now
        is_up = machine.is_reachable and not machine.step_under_way
        if is_up and name not in self._drained_since and not self._is_known_silent(name):
            self._ours.pop(name, None)

    def _is_known_silent(self, name):
        """Whether its GPUs were silent by its last step or probe, so that the tool could know."""
        return self._silent_since.get(name, math.inf) <= self._last_touched.get(name, -1)

    def locked(self, order, machine):
        self._claimed[machine.name] = (self._world.clock.monotonic(), order.workstation)

    def probed(self, machine):
        self._last_touched[machine.name] = self._world.clock.monotonic()

    def takes_out(self, order, machine):
        """A hook, a cordon or a disruptive step is about to take effect."""
        name = machine.name
        if name not in order.selected or order.allowed[name] == SAFE:
            raise Violation(f"{order.name} takes {name} out of service without permission")
        if name in self._ours:
            return
        serves = machine.gpus_work and not machine.has_foreign_cordon
        self._ours[name] = serves
        if serves or not machine.was_left_unfinished:
            self._check_budget(order, name, serves and not order.ignores_outages)

    def _check_budget(self, order, name, counts_outages):
        claimed = self._claimed[name][0]
        # What goes wrong after the node was claimed is not the run's doing.
        out = {other for other in self._ours if self._claimed[other][0] <= claimed}
        if counts_outages:
            out |= {other for other, since in self._away_since.items() if since < claimed}
        else:
            # Of a dead node, only the workstation that took it down is sure to know that it did.
            out = {other for other in out if self._could_know_of(order, other, claimed)}
        if len(out) > self._world.budget:
            listed = ", ".join(sorted(out))
            raise Violation(f"{order.name} takes {name} out, and exceeds the budget: {listed}")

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

    def meets_foreign_hold(self, order, machine):
        if self._foreign_hold_since[machine.name] < self._claimed[machine.name][0]:
            raise Violation(f"{order.name} would lift someone else's hold on {machine.name}")

    def hands_back(self, order, machine):
        """The after hook is about to run, or a cordon to be lifted."""
        if self._is_known_silent(machine.name):
            raise Violation(f"{order.name} hands {machine.name} back, and its GPUs do not answer")

    def uncordons(self, order, machine):
        if machine.has_foreign_cordon:
            raise Violation(f"{order.name} lifts someone else's cordon from {machine.name}")
        self.hands_back(order, machine)

    def exits(self, order, code):
        wrong = [name for name in order.selected if self._amiss_since(name) <= order.last_step]
        if code == 0 and wrong:
            raise Violation(f"{order.name} exits 0, but {', '.join(wrong)} does not match")

    def _amiss_since(self, name):
        """When the oldest of its present faults began: a mismatch, or the tool's drain."""
        records = (self._mismatched_since, self._drained_since)
        return min(record.get(name, math.inf) for record in records)

    def converges(self, order, code):
        """The faults have stopped, and this run has ended."""
        if code != 0:
            raise Violation(f"{order.name} exits {code}, although the faults have stopped")
        for machine in self._world.machines.values():
            owed = machine.journal.get("turn") or machine.journal.get("disrupted")
            # The locks of earlier runs have expired.
            is_locked = order.name in (machine.files.get("lock.json") or "")
            is_drained = machine.name in self._drained_since
            if not self._matches(machine) or is_drained or owed or is_locked:
                raise Violation(f"{machine.name} is not converged, or something is owed to it")

    def _matches(self, machine):
        has_driver = machine.installed == machine.loaded == self._world.wanted_driver
        is_set_up = has_driver and machine.has_holds and machine.has_persistence
        return machine.is_reachable and is_set_up
