"""Take nodes through pass after pass, under their locks, until nothing permitted is left."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from provisioner.components.boot.fixes import Reboot
from provisioner.components.packages.fixes import Transact
from provisioner.console.attendant import Attendant
from provisioner.console.terminal import ConsoleError
from provisioner.engine.calls import BeginPass, Download, Lock, NoteTurn, Unlock
from provisioner.engine.events import Failure, Outcome
from provisioner.engine.protocol import Pass
from provisioner.inventory.model import Inventory
from provisioner.model.finding import Disruption, Finding
from provisioner.model.secrets import Secret, SecretError
from provisioner.plan.plan import Change
from provisioner.rollout.nodes import verify
from provisioner.rollout.nodes.memory import Memory
from provisioner.rollout.nodes.survey import Survey
from provisioner.rollout.permission import Permission
from provisioner.status import Status

MAX_PASSES = 12
Passes = Mapping[Status, Sequence[Change]]
# A node's name and what it is doing; nothing, once it rests.
Progress = Callable[[str, str | None], None]


class Converger:
    def __init__(
        self, survey: Survey, permission: Permission, inventory: Inventory, progress: Progress
    ) -> None:
        self.survey, self.permission, self.progress = survey, permission, progress
        self.engine, self.identity, self._digest = survey.engine, survey.identity, inventory.digest
        self._memories = {name: Memory(node) for name, node in inventory.nodes.items()}
        self.locked: set[Status] = set()
        self.in_flight: set[Status] = set()
        self.disrupted: set[Status] = set()

    def converge(self, statuses: Sequence[Status], ceiling: Disruption) -> None:
        self.in_flight.update(statuses)
        self.lock(statuses)
        self.passes(statuses, ceiling)
        self.rest(statuses)

    def passes(self, statuses: Sequence[Status], ceiling: Disruption) -> None:
        statuses = [status for status in statuses if status in self.locked]
        try:
            for _ in range(MAX_PASSES):
                self._run(self._due(statuses, ceiling))
            for status in self._due(statuses, ceiling):
                status.failure = Failure(
                    "converge", f"changes are still due after {MAX_PASSES} passes"
                )
        except SecretError as error:
            for status in self._due(statuses, ceiling):
                status.failure = Failure("read a secret", str(error))

    def rest(self, statuses: Sequence[Status]) -> None:
        self.in_flight.difference_update(statuses)
        for status in statuses:
            self.progress(status.name, None)

    def download(self, statuses: Sequence[Status]) -> None:
        """Fetch what the disruptive transactions need, and see that it will fit."""
        hosts, step = {}, "download packages"
        due = [(s, c.fix) for s in statuses for c in s.plan.changes if isinstance(c.fix, Transact)]
        for status, fix in due:
            self.progress(status.name, step)
            hosts[status.node] = Download(fix.request, fix.operations)
        outcomes = self.engine.call(hosts)
        for status, _ in due:
            if failure := outcomes[status.name].failure:
                status.failure = replace(failure, step=step)
            self.progress(status.name, None)

    def note(self, status: Status, turn: dict[str, Any] | None) -> Failure | None:
        call = NoteTurn(self.identity.token, turn)
        return self.engine.call({status.node: call})[status.name].failure

    def unlock(self, statuses: Sequence[Status], returned: bool = False) -> None:
        """A node that cannot be reached keeps its lock until that expires."""
        run, hosts = self.identity.token, {}
        for status in statuses:
            updates = self._memories[status.name].journal_updates(status, not self.permission.veto)
            if updates or status in self.locked:
                hosts[status.node] = Unlock(run, returned, **updates)
        self.engine.call(hosts)
        self.locked.difference_update(statuses)

    def _due(self, statuses: Sequence[Status], ceiling: Disruption) -> Passes:
        return {s: changes for s in statuses if (changes := self.permission.next_pass(s, ceiling))}

    def lock(self, statuses: Sequence[Status]) -> None:
        """Lock, and look again: the plan that was shown is older than the lock."""
        hosts = {}
        for status in statuses:
            _keep_resolved_version(status)
            if status.facts:
                self._memories[status.name].see(status.facts)
            stale = status.facts.host.lock if status.facts else None
            hosts[status.node] = Lock(self.identity.holder(), stale.token if stale else None)
        self.locked.update(statuses)
        outcomes = self.engine.call(hosts)
        self.survey.absorb(statuses, outcomes)
        for status in statuses:
            if not outcomes[status.name].reply.get("locked"):
                self.locked.discard(status)
                if status.plan.changes and not status.failure:
                    summary = "another run held the node just now: apply again"
                    status.held = Finding("lock.held", summary, waits=True)

    def _run(self, passes: Passes) -> None:
        enrolling = [s for s, changes in passes.items() if any(map(_enrolls, changes))]
        self._play({s: changes for s, changes in passes.items() if s not in enrolling})
        for status in enrolling:
            self._enroll(status, passes[status])

    def _enroll(self, status: Status, changes: Sequence[Change]) -> None:
        self.progress(status.name, "prove the console")
        try:
            with Attendant(self.engine, status.node) as attendant:
                self._play({status: changes}, attendant)
        except ConsoleError as error:
            status.failure = Failure("prove the console", f"{error}. The node was not rebooted")
            return
        if attendant.error:
            status.failure = Failure("enroll the key", str(attendant.error))
        elif status.failure and not attendant.arrived and status in self.disrupted:
            cause = f"{status.failure.cause}\nThe console never showed MokManager."
            status.failure = replace(status.failure, cause=cause)

    def _play(self, passes: Passes, attendant: Attendant | None = None) -> None:
        password = attendant.password if attendant else None
        steps = {
            (s.name, c.fix.step): c.fix.summary() for s, changes in passes.items() for c in changes
        }
        disrupting = {s for s, changes in passes.items() if any(c.disruption for c in changes)}
        first_time = disrupting - self.disrupted
        self.disrupted |= disrupting
        outcomes = self.engine.change(
            {s.node: self._pass(s, changes, password) for s, changes in passes.items()},
            lambda name, step: self.progress(name, steps[name, step]),
            lambda: bool(attendant and attendant.is_stuck()),
        )
        for status in first_time:
            failure = outcomes[status.name].failure
            if failure and failure.lacks_secret:
                self.disrupted.discard(status)  # its pass never started
        tried = {s: _seen_through(changes, outcomes[s.name]) for s, changes in passes.items()}
        for status, changes in passes.items():
            _account(status, changes, outcomes[status.name])
        before = {status: replace(status) for status in passes}
        self.survey.absorb(list(passes), outcomes)
        for status, changes in passes.items():
            status.failure = status.failure or verify.failure(status, before[status], changes)
            if status.failure:
                self._memories[status.name].disruptions_failed(tried[status], status.plan.findings)

    def _pass(self, status: Status, changes: Sequence[Change], password: Secret | None) -> Pass:
        entry = {
            "run": self.identity.token,
            "owner": self.identity.owner,
            "command": "remediate" if self.permission.veto else "apply",
            "inventory": self._digest,
            "changes": [{**c.described(), "diff": c.fix.diff()[:60]} for c in changes],
        }
        away = sum(change.fix.timeout for change in changes if isinstance(change.fix, Reboot))
        memory, facts = self._memories[status.name], status.facts
        attempts = memory.reboot_attempts(facts, changes) if facts else []
        fixes = [change.fix for change in changes]
        return Pass(self.identity.token, BeginPass(entry, away, attempts), fixes, password)


def _seen_through(changes: Sequence[Change], outcome: Outcome) -> list[Change]:
    """The changes whose result is known. A node that was lost on the way has shown nothing."""
    if not outcome.failure:
        return list(changes)
    if outcome.failure.unreachable:
        return []
    # A reboot fails as a step only if the node refuses it, or does not come back in time.
    failed = [change for change in changes if change.fix.step == outcome.failed_step]
    return [change for change in failed if not isinstance(change.fix, Reboot)]


def _enrolls(change: Change) -> bool:
    return isinstance(change.fix, Reboot) and bool(change.fix.enrolls)


def _keep_resolved_version(status: Status) -> None:
    """Install the version that the plan showed, even if the archive moves on during the run."""
    for finding in status.plan.findings:
        if finding.package_request and finding.package_request.driver:
            driver = status.node.driver.model_copy(
                update={"version": finding.package_request.driver}
            )
            status.node = status.node.model_copy(update={"driver": driver})


def _account(status: Status, changes: Sequence[Change], outcome: Outcome) -> None:
    for change in changes:
        if outcome.failure and change.fix.step == outcome.failed_step:
            outcome.failure = replace(outcome.failure, step=change.fix.summary(), unreachable=False)
        elif change.fix.step in outcome.steps:
            status.done.append(change)
