"""One node's turn: out of service, through its disruptive changes, and back.

What is owed on the way back is in the node's journal before it is incurred.
"""

from typing import Any

from provisioner.components.facts import Facts
from provisioner.engine.calls import NoteTurn
from provisioner.model.finding import Disruption, Finding, Trait
from provisioner.rollout.nodes import changes, locks, verify
from provisioner.rollout.nodes.run import Run
from provisioner.rollout.schedulers.hooks import AFTER_HOOK
from provisioner.rollout.schedulers.protocol import Blocked, Owed, StepFailed
from provisioner.rollout.slots import Ending
from provisioner.stage import Stage
from provisioner.status import Status

RENEW_SECONDS = 60


class Turn:
    def __init__(self, run: Run, status: Status) -> None:
        self.owner = run.identity.owner
        self.owed: Owed = {}
        self._run = run
        self._status = status
        self._handovers = [scheduler.handover(status.node, self) for scheduler in run.schedulers]
        self._was_down = verify.is_left_down(status)
        self._renewed = run.clock.monotonic()

    def take(self) -> Ending:
        run, status = self._run, self._status
        locks.lock(run, [status])
        if status.failure or not status.stage.holds_lock:
            run.end_work(status)
            return self._ending_if_untouched()
        self.owed = self._facts.host.journal.turn
        try:
            ending = self._work()
        except StepFailed as error:
            status.fail(error.failure)
            ending = "failed"
        run.end_work(status)
        locks.unlock(run, [status], returned=ending in ("back", "skipped"))
        return ending

    def _work(self) -> Ending:
        status = self._status
        if status.shows(Trait.PAUSED):
            return self._ending_if_untouched()
        if self._run.permission.could_disrupt(status):
            self._leave_service()

        done_earlier = len(status.done)
        changes.converge(self._run, [status], Disruption.REBOOT)
        done = status.done[done_earlier:]

        if status.stage is Stage.DISRUPTED and status.has_failed:
            return "failed"
        went_down = any(change.disruption == Disruption.REBOOT for change in done)
        if (self._was_down or went_down) and self._is_stuck_down():
            return "down"
        if self.owed:
            self._return_to_service(was_changed=self._was_down or bool(done))
        return "back" if done else "skipped"

    def _ending_if_untouched(self) -> Ending:
        return "down" if self._was_down else "skipped"

    def _is_stuck_down(self) -> bool:
        """A lasting fault, such as a missing GPU, does not hold the slot once the work is done."""
        is_still_disrupted = self._was_down and self._facts.host.disrupted
        is_unfinished = bool(self._status.plan.changes) or is_still_disrupted
        return is_unfinished and not verify.in_service(self._status)

    def _leave_service(self) -> None:
        debts: dict[str, Any] = {}
        for handover in self._handovers:
            debts.update(handover.will_owe(self._facts))
        if not debts:
            return
        # The after hook is always owed, since the run that finishes the turn may have one. What an
        # earlier run recorded is kept, since that run saw the node before it was changed.
        self.record({AFTER_HOOK: True, **debts, **self.owed, "run": self._run.identity.token})
        try:
            for handover in self._handovers:
                handover.take_out()
        except Blocked as blocked:
            summary = f"its drain could not be finished, so it was not changed: {blocked}"
            self._status.leave_waiting(Finding("rollout.drain", summary, waits=True))
            return
        # Only now does it count whether the GPUs are in use.
        self._run.survey.look([self._status])

    def _return_to_service(self, was_changed: bool) -> None:
        status = self._status
        waits = [handover.await_ready(self._facts, was_changed) for handover in self._handovers]
        if any(waits) and any(finding.is_outage for finding in status.plan.findings):
            # A scheduler may just have mended it, as mig-manager does lost MIG instances.
            self._run.survey.look([status])
        for handover in self._handovers:
            handover.put_back()
        self.record({})
        status.return_to_service()

    @property
    def _facts(self) -> Facts:
        assert self._status.facts, "a node that is locked has been probed"
        return self._status.facts

    # These are for the schedulers. See `CurrentTurn`.

    def show(self, activity: str) -> None:
        self._run.show(self._status.name, activity)

    def keep_alive(self) -> None:
        self._run.stop_if_cancelled()
        if self._run.clock.monotonic() - self._renewed > RENEW_SECONDS:
            self._renew_lock(None)

    def record(self, owed: Owed) -> None:
        self.owed = owed
        self._renew_lock(owed)

    def _renew_lock(self, owed: Owed | None) -> None:
        self._renewed = self._run.clock.monotonic()
        outcomes = self._run.engine.call(
            {self._status.node: NoteTurn(self._run.identity.token, owed)}
        )
        failure = outcomes[self._status.name].failure
        if failure:
            raise StepFailed(failure)
