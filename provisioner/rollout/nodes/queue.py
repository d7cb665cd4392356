"""Give nodes their turns, side by side, as the budget and the state of the fleet allow."""

from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from provisioner.inventory.names import compress
from provisioner.model.finding import Finding
from provisioner.rollout.nodes.fleet import Fleet
from provisioner.rollout.nodes.run import Run
from provisioner.rollout.nodes.turn import Turn
from provisioner.rollout.nodes.verify import is_left_down
from provisioner.rollout.permission import outside_window
from provisioner.rollout.slots import MAX_IN_FLIGHT, Ending, Slots
from provisioner.status import Status


class TurnQueue:
    def __init__(self, run: Run, fleet: Fleet, waiting: Sequence[Status]) -> None:
        self._run = run
        self._fleet = fleet
        self._statuses = {status.name: status for status in waiting}
        self._turns_left = run.permission.max_nodes or len(waiting)
        fleet.read()
        settings = run.inventory.rollout
        self._slots = Slots(
            map(fleet.candidate, waiting),
            size=settings.budget(len(run.inventory.managed)),
            max_failures=settings.max_failures,
            down=fleet.left_down(),
        )

    def give_turns(self) -> None:
        """Returns once no turn is going on and none can start. The nodes left over wait."""
        running: dict[Future[Ending], str] = {}
        with ThreadPoolExecutor(MAX_IN_FLIGHT) as pool:
            try:
                while True:
                    self._withdraw_hindered_nodes()
                    for name in self._start(room=MAX_IN_FLIGHT - len(running)):
                        turn = Turn(self._run, self._statuses[name])
                        running[pool.submit(turn.take)] = name
                    if not running:
                        break
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        self._slots.finish(running.pop(future), future.result())
                    self._fleet.read()
            except BaseException:
                self._run.engine.cancel.set()
                raise
        halted = Finding("rollout.halted", self._why_halted(), waits=True)
        for candidate in self._slots.queue:
            self._statuses[candidate.name].leave_waiting(halted)

    def _start(self, room: int) -> list[str]:
        if self._run.winding_down.is_set():
            return []
        most = min(room, self._turns_left)
        started = self._slots.start(most, self._fleet.absent(), self._fleet.control_plane())
        self._turns_left -= len(started)
        return started

    def _withdraw_hindered_nodes(self) -> None:
        control_plane = self._fleet.control_plane()
        hindered = set()
        for candidate in self._slots.queue:
            status = self._statuses[candidate.name]
            reason = self._hindrance(status, status.name in control_plane)
            if reason:
                status.leave_waiting(reason)
                hindered.add(status.name)
        self._slots.withdraw(hindered)

    def _hindrance(self, status: Status, is_control_plane: bool) -> Finding | None:
        """Why the node gets no turn in this run, even if a slot is free."""
        fleet = self._fleet
        if fleet.error and (fleet.serves(status) or is_left_down(status)):
            summary = f"it cannot be drained, or returned to its cluster: {fleet.error}"
            return Finding("rollout.drain", summary, waits=True)
        # Only finishing what was begun is allowed at any hour.
        if not self._run.permission.could_disrupt(status):
            return None
        if is_control_plane:
            others_down = ", ".join(sorted(fleet.control_plane_down() - {status.name}))
            if others_down:
                summary = f"it is a control-plane node, and {others_down} is not Ready"
                return Finding("rollout.halted", summary, waits=True)
        return outside_window(self._run.inventory.rollout.window, self._run.clock)

    def _why_halted(self) -> str:
        if self._run.winding_down.is_set():
            return "the run was told to stop: apply again"
        if not self._turns_left:
            return f"this run has reached drift.max_nodes ({self._run.permission.max_nodes})"
        out = compress(self._slots.taken | self._fleet.absent())
        return f"the rollout halted, since these are out of service or failed: {out}"
