"""A `Scheduler` in memory, whose jobs end by themselves once a node takes no new ones."""

from dataclasses import dataclass
from datetime import timedelta

from provisioner.engine.events import Failure
from provisioner.rollout.schedulers.protocol import (
    Blocked,
    Standing,
    StepFailed,
    Unreadable,
    Workload,
)
from tests.loop.fakes.clock import SATURDAY_NOON


class FakeScheduler:
    quarantines = None

    def __init__(self, name, fleet):
        """`name` is its key in what is owed, and starts each of its events."""
        self.name = name
        self.fleet = fleet
        self.members = set(fleet.machines)
        self.closed_by_us = set()
        self.closed_by_others = set()
        self.blocking = set()  # nodes whose jobs never end
        self.busy_until = {}  # the second at which a node's jobs end, which a drain waits for
        self.tells_when_jobs_end = True
        self.failing = set()  # steps of the handover that fail
        self.is_readable = True

    def read(self):
        if not self.is_readable:
            raise Unreadable(f"{self.name} does not answer")
        closed = self.closed_by_us | self.closed_by_others
        return {name: Standing(is_available=name not in closed) for name in self.members}

    def workloads(self):
        now = self.fleet.clock.monotonic()
        found = dict.fromkeys(self.members, Workload())
        for name, seconds in self.busy_until.items():
            end = SATURDAY_NOON + timedelta(seconds=seconds) if self.tells_when_jobs_end else None
            found[name] = Workload(int(seconds > now), end)
        return found

    def handover(self, node, turn):
        return FakeHandover(self, node.name, turn)


@dataclass
class FakeHandover:
    scheduler: FakeScheduler
    node: str
    turn: object

    def will_owe(self, boot_id):
        if self.node not in self.scheduler.members:
            return {}
        return {self.scheduler.name: {"boot": boot_id}}

    def take_out(self):
        if self._takes_step("take_out"):
            self.scheduler.closed_by_us.add(self.node)
            if self.node in self.scheduler.blocking:
                raise Blocked("its jobs did not end")
            clock = self.scheduler.fleet.clock
            while clock.monotonic() < self.scheduler.busy_until.get(self.node, 0):
                self.turn.wait_for_jobs(30)
            self.scheduler.fleet[self.node].jobs.clear()

    def confirm_out(self):
        is_closed = self.node in self.scheduler.closed_by_us
        if self.scheduler.name in self.turn.owed and not is_closed:
            raise Blocked("someone opened it meanwhile")

    def await_ready(self, boot_id, was_changed):
        return was_changed and self._takes_step("await_ready")

    def put_back(self):
        if self._takes_step("put_back"):
            self.scheduler.closed_by_us.discard(self.node)
        return False

    def _takes_step(self, step):
        if self.scheduler.name not in self.turn.owed:
            return False
        self.scheduler.fleet.history.record(self.node, f"{self.scheduler.name} {step}")
        self.turn.keep_alive()
        if step in self.scheduler.failing:
            raise StepFailed(Failure(step, f"{self.scheduler.name} refused"))
        return True
