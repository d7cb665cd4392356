"""One node's turn: out of service, through its disruptive changes, and back.

What is owed on the way back is recorded before it is incurred. The members of a unit each have a
turn of their own, and meet at each of its steps: see member.py.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from provisioner.engine.events import Failure
from provisioner.model.finding import Finding
from provisioner.remote import lease
from provisioner.remote.shell import LOCK_LOST
from provisioner.rollout.context import Context
from provisioner.rollout.schedulers.hooks import AFTER_HOOK
from provisioner.rollout.schedulers.protocol import Blocked, Claim, Owed, StepFailed
from provisioner.rollout.turns.member import Member
from provisioner.rollout.turns.purpose import PURPOSE, Purpose
from provisioner.rollout.turns.slots import Ending
from provisioner.rollout.turns.subject import Subject
from provisioner.rollout.turns.team import Step, Team

RENEW_SECONDS = 60
RETRY_SECONDS = 10
_FRESH_SECONDS = 30  # how old a look may be when a scheduler is asked to take the node back
_LEFT_TO_CLUSTER_APPLY = Finding(
    "rollout.unfinished",
    "a turn of `cluster apply` keeps it out of service: run `provisioner cluster apply`",
    waits=True,
)


class _Unfit(Exception):
    """The node has become unable to work on its way back. Its status says why."""


class Turn:
    def __init__(
        self,
        context: Context,
        subject: Subject,
        team: Team,
        may_disrupt: bool,
        other_turn: Claim | None,
    ) -> None:
        """The node has been claimed. Unless `may_disrupt`, it is only returned to service.

        `other_turn` is one that `cluster apply` has left unfinished on the same node.
        """
        self._other_turn = other_turn
        self.owner = context.identity.owner
        self.reason = context.identity.reason
        self.owed: Owed = subject.owed
        self._context = context
        self._subject = subject
        self._status = subject.status
        self._team = team
        self._member = Member(context, subject, team, self)
        self._may_disrupt = may_disrupt
        self._handovers = [each.handover(self._status.node, self) for each in context.schedulers]
        self._was_unfinished = subject.is_unfinished
        self._renew_at = context.clock.monotonic() + RENEW_SECONDS
        self._looked_at = context.clock.monotonic()

    def take(self) -> Ending:
        try:
            ending = self._work()
        except StepFailed as error:
            self._status.fail(error.failure)
            ending = "failed"
        self._team.leave(self._status.name, is_back=ending not in ("down", "failed"))
        ending = self._release(ending)
        self._context.show(self._status.name, None)
        return ending

    def _work(self) -> Ending:
        status, subject = self._status, self._subject
        is_changed = False
        arrival = subject.begin()
        if self._may_disrupt and (subject.is_due or self._team.unit):
            self._leave_service(arrival)
            if self._member.await_go_ahead(self._look_after_waiting):
                is_changed = subject.change(self)
        if is_changed:
            self._looked_at = self._context.clock.monotonic()  # a change ends with a look
            self._team.was_disrupted = True
        if is_changed and status.has_failed:
            return "failed"
        if self._member.is_behind_its_unit():
            return "failed" if status.failure else "down"

        # Work that failed before it had any effect is no reason to keep the node out of service.
        refusal = status.failure
        try:
            if refusal:
                self._look()
            is_back = self._return_to_service(is_changed or self._was_unfinished)
        except _Unfit:
            is_back = False
        finally:
            if refusal:
                status.fail(refusal)
        if not is_back:
            return "failed" if status.failure else "down"
        if refusal:
            return "refused"
        return "back" if is_changed else "skipped"

    def _leave_service(self, arrival: Owed) -> None:
        debts: dict[str, Any] = {}
        for handover in self._handovers:
            debts.update(handover.will_owe(self._subject.boot_id))
        fault = self._subject.obstacle_to_diagnostics
        if debts:
            fault = self._subject.incurable_unfitness or fault
        if fault and not self._was_unfinished:
            summary = f"it could not be handed back, so it was not taken out of service: {fault}"
            self._status.leave_waiting(Finding("rollout.unfit", summary, waits=True))
            return
        if not debts:
            return
        # The after hook is always owed, since the run that finishes the turn may have one. What an
        # earlier run recorded is kept, since that run saw the node before it was changed.
        token = self._context.identity.token
        ours = {PURPOSE: self._purpose().as_stored(), AFTER_HOOK: True, "run": token}
        self.record({**arrival, **debts, **self.owed, **ours})
        try:
            for handover in self._handovers:
                handover.take_out()
        except Blocked as blocked:
            summary = f"its drain could not be finished, so it was not changed: {blocked}"
            self._status.leave_waiting(Finding("rollout.drain", summary, waits=True))
        self._team.waiting_for_jobs.discard(self._status.name)
        # Only now does it count whether the GPUs are in use.
        self._look()

    def _purpose(self) -> Purpose:
        """An earlier run's stands, unless the node is now to have another change."""
        purpose, earlier = self._subject.purpose, Purpose.recorded_in(self.owed)
        if purpose.continues(earlier):
            return replace(earlier, run_reason=earlier.run_reason or self.reason)
        purpose = replace(purpose, run_reason=self.reason)
        if self._team.unit and not purpose.reason:
            return replace(purpose, reason=f"{self._team.unit.title} takes one turn")
        return purpose

    def _look_after_waiting(self) -> None:
        self._look()
        self._confirm_out()

    def _confirm_out(self) -> None:
        """Someone may have put the node back in service while it waited for others."""
        try:
            for handover in self._handovers:
                handover.confirm_out()
        except Blocked as blocked:
            summary = f"it was drained, but not changed: {blocked}"
            self._status.leave_waiting(Finding("rollout.drain", summary, waits=True))

    def _works_with_unit(self) -> bool:
        if not (self._team.unit and self._team.was_disrupted):
            return True
        if not self._member.may_return(Step.FIT):
            return False
        self._look()
        if fault := self._subject.await_peers(self):
            self._status.fail(Failure("return to service", f"{fault}, so it stays out of service"))
            return False
        return self._is_fit() and self._member.may_return(Step.VERIFIED)

    def _return_to_service(self, was_changed: bool) -> bool:
        """Returns whether it is back. Each step that takes time is followed by another look."""
        if not (self.owed or was_changed):
            return True
        if not (self._subject.may_recover or self._is_fit()):
            return False
        # Such a turn will hand it back, once its own change has succeeded.
        is_others_to_return = bool(self._other_turn and self._other_turn.owed.get(AFTER_HOOK))
        handovers = self._handovers if self.owed and not is_others_to_return else []
        boot_id = self._subject.boot_id
        waits = [handover.await_ready(boot_id, was_changed) for handover in handovers]
        if any(waits):
            self._look()
        if not (self._is_fit() and self._passes_diagnostics() and self._works_with_unit()):
            return False
        for index, handover in enumerate(handovers):
            # So no node of a unit is uncordoned unless the after hook has passed on all of them.
            if not self._member.may_return(Step.after_schedulers(index)):
                return False
            self.confirm_fit()
            if handover.put_back():
                self._look()
                if not self._is_fit():
                    return False
        return True

    def _passes_diagnostics(self) -> bool:
        """A failure is a finding of the next look, and so is a fault that the load brought out."""
        if not self._subject.needs_diagnostics:
            return True
        obstacle = self._subject.diagnose(self._patiently)
        if obstacle:
            self._status.leave_waiting(obstacle)
            return False
        self._look()
        return self._is_fit()

    def _is_fit(self) -> bool:
        unfitness = self._subject.unfitness
        if unfitness:
            self._subject.keep_out(unfitness)
        return unfitness is None

    def _release(self, ending: Ending) -> Ending:
        if ending in ("down", "failed"):
            self._subject.release(returned=False, failed=ending == "failed")
            return ending
        release = partial(self._subject.release, returned=True, failed=False)
        # A node that never left service is not worth waiting for.
        failure = release() if ending == "skipped" and not self.owed else self._patiently(release)
        if failure:
            self._status.fail(self._status.failure or failure)
            return "failed"
        self._status.return_to_service(from_earlier_turn=self._was_unfinished)
        if self._other_turn:
            self._status.leave_waiting(_LEFT_TO_CLUSTER_APPLY)
        return ending

    def _look(self) -> None:
        def look() -> Failure | None:
            self._subject.look()
            return self._status.failure

        failure = self._patiently(look)
        if failure:
            raise StepFailed(failure)
        self._looked_at = self._context.clock.monotonic()

    def _patiently(self, call: Callable[[], Failure | None]) -> Failure | None:
        """Outlast a passing trouble, for as long as a lock does."""
        clock = self._context.clock
        deadline = clock.monotonic() + lease.SECONDS
        while True:
            failure = call()
            if not (failure and failure.may_pass and clock.monotonic() < deadline):
                return failure
            self.show(f"try again: {failure.cause}")
            for _ in range(RETRY_SECONDS):
                self._context.stop_if_cancelled()
                clock.sleep(1)

    # These are for the schedulers. See `CurrentTurn`.

    def show(self, activity: str) -> None:
        self._context.show(self._status.name, activity)

    def keep_alive(self) -> None:
        """A hook may power the node off, so only losing the lock to another run ends a wait."""
        self._context.stop_if_cancelled()
        clock = self._context.clock
        if clock.monotonic() < self._renew_at:
            return
        failure = self._subject.note(None)
        if failure and failure.kind == LOCK_LOST:
            raise StepFailed(failure)
        self._renew_at = clock.monotonic() + (RETRY_SECONDS if failure else RENEW_SECONDS)

    def wait_for_jobs(self, seconds: int) -> None:
        self._team.waiting_for_jobs.add(self._status.name)
        for _ in range(seconds):
            self.keep_alive()
            if self._context.winding_down.is_set():
                break
            self._context.clock.sleep(1)
        if reason := self._member.reason_to_give_up():
            raise Blocked(reason)

    def confirm_fit(self) -> None:
        if self._context.clock.monotonic() - self._looked_at <= _FRESH_SECONDS:
            return
        self._look()
        if not self._is_fit():
            raise _Unfit

    def record(self, owed: Owed) -> None:
        self.owed = owed
        failure = self._patiently(partial(self._subject.note, owed))
        if failure:
            raise StepFailed(failure)
        self._renew_at = self._context.clock.monotonic() + RENEW_SECONDS
