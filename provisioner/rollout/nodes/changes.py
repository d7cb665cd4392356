"""Make passes on locked nodes: journal the changes, make them, and judge them by the next probe."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from provisioner.components.boot.fixes import Reboot
from provisioner.components.host.journal import GateRecord
from provisioner.components.node import Node
from provisioner.console.attendant import Attendant
from provisioner.console.terminal import ConsoleError
from provisioner.engine.calls import BeginPass
from provisioner.engine.events import Failure, Outcome
from provisioner.engine.protocol import Pass
from provisioner.model.finding import Disruption
from provisioner.model.secrets import SecretError
from provisioner.plan.plan import Change
from provisioner.remote.shell import GPUS_IN_USE, UNTOUCHED
from provisioner.rollout import passes
from provisioner.rollout.nodes import gate, unfit_kernel, verify
from provisioner.rollout.nodes.run import Run
from provisioner.rollout.passes import Due
from provisioner.stage import Stage, Transition
from provisioner.status import Status

MAX_PASSES = 12
_JOURNALLED_DIFF_LINES = 60


def max_passes(node: Node) -> int:
    """Each role of the site's takes a pass of its own, and another if its work is undone."""
    return MAX_PASSES + 2 * sum(1 for check in node.checks.values() if check.role)


def converge(
    run: Run, statuses: Sequence[Status], ceiling: Disruption, arrival: GateRecord | None = None
) -> None:
    """Make every permitted change, up to `ceiling`, on those of the nodes that the run holds.

    Disruptions are made in one node's turn, and `arrival` is how that found the node.
    """
    held = [status for status in statuses if status.stage.holds_lock]
    work = NodeWork(run, held, ceiling, arrival)
    limit = max((max_passes(status.node) for status in held), default=0)
    try:
        for status in passes.converge(work, limit):
            status.fail(Failure("converge", f"changes are still due after {limit} passes"))
    except SecretError as error:
        for status in work.due():
            status.fail(Failure("read a secret", str(error)))
    run.stop_if_cancelled()


@dataclass(frozen=True)
class NodeWork:
    run: Run
    statuses: Sequence[Status]
    ceiling: Disruption
    arrival: GateRecord | None

    def due(self) -> Due:
        permission = self.run.permission
        permitted = {status: permission.next_pass(status, self.ceiling) for status in self.statuses}
        return {status: changes for status, changes in permitted.items() if changes}

    def make_pass(self, due: Due) -> None:
        enrolling = [status for status, changes in due.items() if any(map(_enrolls, changes))]
        self._change({status: due[status] for status in due if status not in enrolling})
        for status in enrolling:
            self._change_at_console(status, due[status])

    def _change_at_console(self, status: Status, changes: Sequence[Change]) -> None:
        """A reboot that enrolls a key stops in MokManager, which must be answered."""
        self.run.show(status.name, "prove the console")
        try:
            with Attendant(self.run.engine, status.node) as attendant:
                self._change({status: changes}, attendant)
        except ConsoleError as error:
            status.fail(Failure("prove the console", f"{error}. The node was not rebooted"))
            return
        if attendant.error:
            status.fail(Failure("enroll the key", str(attendant.error)))
        elif status.failure and not attendant.arrived and status.stage is Stage.DISRUPTED:
            cause = f"{status.failure.cause}\nThe console never showed MokManager."
            status.fail(replace(status.failure, cause=cause))

    def _change(self, due: Due, attendant: Attendant | None = None) -> None:
        summaries = {
            (status.name, change.fix.step): change.fix.summary()
            for status, changes in due.items()
            for change in changes
        }
        outcomes = self.run.engine.change(
            {status.node: self._pass(status, due[status], attendant) for status in due},
            on_step=lambda name, step: self.run.show(name, summaries[name, step]),
            give_up=lambda: attendant is not None and attendant.is_stuck(),
        )
        before = {status: replace(status) for status in due}
        for status, changes in due.items():
            _record_progress(status, changes, outcomes[status.name])
        # A job has started since the last probe. That is no failure, and the next plan shows it.
        busy = [status for status in due if _kind_of_failure(outcomes[status.name]) == GPUS_IN_USE]
        self.run.survey.look(busy)
        ended = [status for status in due if status not in busy]
        self.run.survey.plan_from_outcomes(ended, outcomes)
        for status in ended:
            self._judge(status, before[status], due[status], outcomes[status.name])

    def _pass(self, status: Status, changes: Sequence[Change], attendant: Attendant | None) -> Pass:
        run = self.run
        assert status.facts
        entry: dict[str, Any] = {
            **run.entry_heading,
            "changes": [
                {**change.described(), "diff": change.fix.diff()[:_JOURNALLED_DIFF_LINES]}
                for change in changes
            ],
        }
        if status.node.plan_id:
            entry["plan"] = status.node.plan_id
        fixes = [change.fix for change in changes]
        seconds_away = sum(fix.timeout for fix in fixes if isinstance(fix, Reboot))
        attempts = run.memories[status.name].reboot_attempts(status.facts, changes)
        password = attendant.password if attendant else None
        for_the_gate = None
        if self.arrival and any(change.disruption for change in changes):
            for_the_gate = gate.before_pass(self.arrival, status, changes).as_stored()
        begin = BeginPass(entry, seconds_away, attempts, for_the_gate)
        only_if_idle = run.permission.only_if_idle(changes)
        return Pass(run.identity.token, begin, fixes, password, only_if_idle)

    def _judge(
        self, status: Status, before: Status, changes: Sequence[Change], outcome: Outcome
    ) -> None:
        failure = _failure_of_step(changes, outcome) or status.failure
        if not failure:
            failure = verify.failure(status, before, changes)
        if failure:
            broken_off = [
                change.fix
                for change in changes
                if change.fix.step == outcome.failed_step and not _stopped_cleanly(outcome)
            ]
            status.fail(unfit_kernel.with_warning(failure, status, broken_off))
            memory = self.run.memories[status.name]
            memory.disruptions_failed(
                _changes_with_known_result(changes, outcome), status.plan.findings
            )


def _enrolls(change: Change) -> bool:
    return isinstance(change.fix, Reboot) and bool(change.fix.enrolls)


def _kind_of_failure(outcome: Outcome) -> str:
    return outcome.failure.kind if outcome.failure else ""


def _record_progress(status: Status, changes: Sequence[Change], outcome: Outcome) -> None:
    done = [c for c in changes if c.fix.step in outcome.steps and c.fix.step != outcome.failed_step]
    for change in done:
        status.complete(change)
    if any(change.disruption for change in (done if _stopped_cleanly(outcome) else changes)):
        status.advance(Transition.DISRUPT)


def _stopped_cleanly(outcome: Outcome) -> bool:
    """Whether a step failed before it had changed anything."""
    failure = outcome.failure
    return bool(failure and (failure.lacks_secret or failure.kind in (UNTOUCHED, GPUS_IN_USE)))


def _failure_of_step(changes: Sequence[Change], outcome: Outcome) -> Failure | None:
    """A failure within a change is named after it. A node that was lost there has failed."""
    for change in changes:
        if outcome.failure and change.fix.step == outcome.failed_step:
            return replace(outcome.failure, step=change.fix.summary(), unreachable=False)
    return None


def _changes_with_known_result(changes: Sequence[Change], outcome: Outcome) -> list[Change]:
    """The changes whose result is known. A node that was lost on the way has shown nothing."""
    if not outcome.failure:
        return list(changes)
    if outcome.failure.unreachable:
        return []
    # A reboot fails as a step only if the node refuses it, or does not come back in time.
    failed = [change for change in changes if change.fix.step == outcome.failed_step]
    return [change for change in failed if not isinstance(change.fix, Reboot)]
