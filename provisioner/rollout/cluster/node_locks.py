"""The pauses, locks and journals on the nodes themselves, which `cluster apply` respects."""

from collections.abc import Mapping, Sequence
from typing import Any

from provisioner.components.host.assess import described_pause
from provisioner.components.host.facts import parse_lock
from provisioner.engine.calls import Call, Lock, NoteTurn, RollCall, Unlock
from provisioner.engine.events import Failure, Outcome
from provisioner.model.finding import Finding
from provisioner.rollout.context import Context
from provisioner.rollout.turns.halting import JUST_MISSED
from provisioner.status import Status

IN_A_TURN_OF_APPLY = Finding(
    "rollout.unfinished",
    "a turn of `apply` has not returned the node to service: run `provisioner apply` first",
    waits=True,
)


class NodeLocks:
    """Nodes that are not managed over SSH have none of these, and are passed over."""

    def __init__(self, context: Context) -> None:
        self.uses_ssh = False
        self._context = context
        self._held: set[Status] = set()

    def connect(self, statuses: Sequence[Status]) -> Finding | None:
        """Hold back those that are paused or locked. Returns a warning if no node answers at all.

        The cluster commands also work from a machine that has only a kubeconfig.
        """
        managed = self._context.inventory.managed
        outcomes = self._context.engine.call(dict.fromkeys(managed, RollCall()))
        answering = {name for name, outcome in outcomes.items() if not outcome.failure}
        self.uses_ssh = bool(answering)
        for status in statuses:
            if status.name in answering and (status.plan.changes or status.is_unfinished):
                self._hold_back(status, outcomes[status.name].reply["roll_call"])
        failure = next((outcome.failure for outcome in outcomes.values()), None)
        if self.uses_ssh or not failure:
            return None
        summary = f"no node answers over SSH, so pauses and locks are not seen: {failure.cause}"
        return Finding("rollout.no_ssh", summary, severity="warning")

    def hold_back(self, statuses: Sequence[Status]) -> None:
        """Ask these again. Harmless work goes on without the answer of one that is silent."""
        managed = [status for status in statuses if self.uses_ssh and status.node.managed]
        outcomes = self._context.engine.call({status.node: RollCall() for status in managed})
        for status in managed:
            if not outcomes[status.name].failure:
                self._hold_back(status, outcomes[status.name].reply["roll_call"])

    def lock(self, statuses: Sequence[Status]) -> None:
        """Each node that cannot be had is stopped, with the reason in its status."""
        managed = [status for status in statuses if self.uses_ssh and status.node.managed]
        found = self._call({status: RollCall() for status in managed})
        calls: dict[Status, Call] = {}
        for status, outcome in found.items():
            lock = outcome.reply["roll_call"]["lock"]
            is_stale = lock and self._context.identity.may_take(parse_lock(lock))
            calls[status] = Lock(
                self._context.identity.holder(), lock["token"] if is_stale else None
            )
        self._held.update(calls)
        for status, outcome in self._call(calls).items():
            if not outcome.reply["locked"]:
                status.leave_waiting(JUST_MISSED)
        locked = [status for status in calls if not status.is_stopped]
        for status, outcome in self._call({status: RollCall() for status in locked}).items():
            answer = outcome.reply["roll_call"]
            self._hold_back(status, answer)
            if answer["turn"] or answer["disrupted"]:
                status.leave_waiting(IN_A_TURN_OF_APPLY)

    def renew(self, status: Status) -> Failure | None:
        if status not in self._held:
            return None
        call = NoteTurn(self._context.identity.token, None)
        return self._context.engine.call({status.node: call})[status.name].failure

    def unlock(self, statuses: Sequence[Status]) -> None:
        """A lock that cannot be released expires."""
        held = [status for status in statuses if status in self._held]
        call = Unlock(self._context.identity.token, returned=False)
        self._context.engine.call({status.node: call for status in held})
        self._held.difference_update(held)

    def _call(self, calls: Mapping[Status, Call]) -> dict[Status, Outcome]:
        """The outcomes of those that answered. The others have failed."""
        outcomes = self._context.engine.call({status.node: calls[status] for status in calls})
        for status in calls:
            if failure := outcomes[status.name].failure:
                status.fail(failure)
        return {status: outcomes[status.name] for status in calls if not status.failure}

    def _hold_back(self, status: Status, answer: Mapping[str, Any]) -> None:
        lock = parse_lock(answer["lock"]) if answer["lock"] else None
        if answer["paused"]:
            summary = described_pause(answer["paused"])
            status.leave_waiting(
                Finding("rollout.paused", summary, "paused", "resumed", waits=True)
            )
        elif lock and not self._context.identity.may_take(lock):
            summary = f"another run holds the node ({lock.owner}): try again when it ends"
            status.leave_waiting(Finding("lock.held", summary, lock.owner, "no lock", waits=True))
