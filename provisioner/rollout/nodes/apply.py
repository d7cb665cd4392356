"""The two phases: harmless work everywhere at once, then disruptive work within the budget."""

import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from provisioner.engine.events import Failure
from provisioner.inventory.model import Inventory
from provisioner.inventory.names import compress
from provisioner.model.finding import Disruption, Finding
from provisioner.rollout.nodes.changes import Converger
from provisioner.rollout.nodes.fleet import Fleet
from provisioner.rollout.nodes.turn import Turn, is_left_down
from provisioner.rollout.permission import outside_window
from provisioner.rollout.slots import Ending, Slots
from provisioner.status import Status

# Each node in a slot has an ansible-playbook process to itself.
MAX_IN_FLIGHT = 32
_WOUND_DOWN = Finding("rollout.halted", "the run was told to stop: apply again", waits=True)


def apply(
    converger: Converger,
    inventory: Inventory,
    statuses: Sequence[Status],
    winding_down: threading.Event,
) -> None:
    """Once `winding_down` is set, nodes in flight finish and no other starts."""
    permission, engine, fleet = converger.permission, converger.engine, Fleet(inventory, statuses)
    try:
        converger.converge(
            [s for s in statuses if permission.next_pass(s, Disruption.SAFE)], Disruption.SAFE
        )
        queue = [s for s in statuses if permission.could_disrupt(s) or permission.may_finish(s)]
        if not winding_down.is_set():
            converger.download([status for status in queue if permission.could_disrupt(status)])
        queue = [status for status in queue if not status.failure]
        converger.unlock([status for status in statuses if status not in queue])
        if queue:
            _Rollout(converger, inventory, fleet, statuses, queue, winding_down).run()
    finally:
        for status in converger.in_flight:
            status.failure = Failure("apply", "interrupted: apply again to finish")
        if converger.in_flight:
            engine.reap()
        engine.cancel.clear()
        for status in statuses:
            if status.plan.changes and not status.failure and not status.held:
                status.held = permission.obstacle(status)
        converger.unlock(statuses)
        for status in statuses:
            status.failure = status.failure or _earlier_failure(status)


def _earlier_failure(status: Status) -> Failure | None:
    """A repair that is not repeated has still failed, as it would again."""
    for finding in status.plan.findings:
        if finding.withholds == "repeated":
            return Failure("repeat a disruption", finding.summary)
    return None


class _Rollout:
    def __init__(
        self,
        converger: Converger,
        inventory: Inventory,
        fleet: Fleet,
        statuses: Sequence[Status],
        queue: Sequence[Status],
        winding_down: threading.Event,
    ) -> None:
        self._converger, self._settings, self._fleet = converger, inventory.rollout, fleet
        self._queue, self._winding_down = {status.name: status for status in queue}, winding_down
        fleet.read()
        size = self._settings.budget(len(inventory.managed))
        down = {status.name for status in statuses if is_left_down(status)}
        self._slots = Slots(map(fleet.candidate, queue), size, self._settings.max_failures, down)
        self._turns_left = converger.permission.max_nodes or len(queue)

    def run(self) -> None:
        running: dict[Future[Ending], str] = {}
        with ThreadPoolExecutor(MAX_IN_FLIGHT) as pool:
            try:
                while True:
                    for name in self._next(MAX_IN_FLIGHT - len(running)):
                        running[pool.submit(self._turn(self._queue[name]).take)] = name
                    if not running:
                        break
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        self._slots.finish(running.pop(future), future.result())
                    self._fleet.read()
            except BaseException:
                self._converger.engine.cancel.set()
                raise
        out = compress(self._slots.taken | self._fleet.absent())
        summary = f"the rollout halted, since these are out of service or failed: {out}"
        if not self._turns_left:
            summary = "drift.max_nodes have had their turn in this run"
        for candidate in self._slots.queue:
            halted = Finding("rollout.halted", summary, waits=True)
            self._queue[candidate.name].held = (
                _WOUND_DOWN if self._winding_down.is_set() else halted
            )

    def _turn(self, status: Status) -> Turn:
        tools = self._fleet.tools if self._fleet.has_joined(status) else None
        return Turn(self._converger, self._settings, status, tools)

    def _next(self, room: int) -> list[str]:
        fleet, slots = self._fleet, self._slots
        for candidate in list(slots.queue):
            status = self._queue[candidate.name]
            if reason := self._hindrance(status):
                status.held = reason
                slots.queue.remove(candidate)
        most = 0 if self._winding_down.is_set() else min(room, self._turns_left)
        started = slots.start(most, fleet.absent(), fleet.control_plane())
        self._turns_left -= len(started)
        return started

    def _hindrance(self, status: Status) -> Finding | None:
        fleet = self._fleet
        if fleet.error and (fleet.serves(status) or is_left_down(status)):
            summary = f"it cannot be drained, or returned to its cluster: {fleet.error}"
            return Finding("rollout.drain", summary, waits=True)
        # Only finishing what was begun is allowed at any hour.
        if not self._converger.permission.could_disrupt(status):
            return None
        if status.name in fleet.control_plane() and (
            down := fleet.control_plane_down() - {status.name}
        ):
            summary = f"it is of the control plane, and {', '.join(sorted(down))} is not Ready"
            return Finding("rollout.halted", summary, waits=True)
        return outside_window(self._settings)
