"""What an unattended repair must leave to a person."""

from collections import Counter
from datetime import datetime, timedelta

from provisioner.components.facts import Facts
from provisioner.components.packages.fixes import Transact
from provisioner.inventory.model import Inventory
from provisioner.model.finding import Finding
from provisioner.packaging import catalog as packages
from provisioner.status import Status

REPEATS, PERIOD = 3, timedelta(hours=24)
_CHOICES = (
    "driver.version",
    "driver.flavor",
    "driver.modules",
    "toolkit.version",
    "kernel.outdated",
)


class Veto:
    def __init__(self, inventory: Inventory, run: str) -> None:
        self._inventory, self._run = inventory, run

    def __call__(self, status: Status) -> Finding | None:
        if not (facts := status.facts):
            return None
        if cause := self._needs_person(status, facts):
            return Finding("drift.needs_apply", f"{cause}, which is for `apply`", waits=True)
        if names := self._recurring(status, facts):
            summary = (
                f"{names} was repaired {REPEATS} times within a day, and is back: find what undoes "
                "the repair, then run `apply`"
            )
            return Finding("drift.recurring", summary, names, "a repair that lasts", waits=True)
        return None

    def _needs_person(self, status: Status, facts: Facts) -> str:
        journal, ids = facts.host.journal, {finding.id for finding in status.plan.findings}
        last = journal.recent[-1] if journal.recent else None
        if last and last.run == self._run:
            return _version_change(status, facts)
        if not journal.intent and ids & {"driver.missing", "toolkit.missing", "driver.on_host"}:
            return "the node has never been provisioned"
        if not (
            journal.intent or facts.gpus.answering or facts.driver.loaded or facts.host.journal.turn
        ):
            return "the node has never been seen to work"
        if journal.intent not in (None, self._inventory.nodes[status.name].intent):
            return "its settings have changed since it was last applied"
        if (journal.turn and journal.turn.get("run") != self._run) or facts.host.disrupted:
            return "an earlier run disrupted the node, and did not see it through"
        if last and last.command != "remediate" and (last.outcome != "done" or not journal.intent):
            return "a person's run on it is not finished"
        return _version_change(status, facts)

    def _recurring(self, status: Status, facts: Facts) -> str:
        runs: set[tuple[str, str]] = set()
        for entry in reversed(facts.host.journal.recent):
            age = datetime.fromisoformat(facts.host.journal.now) - datetime.fromisoformat(
                entry.started
            )
            if entry.command != "remediate" or age > PERIOD:
                break
            runs |= {(id, entry.run) for id in entry.findings if entry.run != self._run}
        counts = Counter(id for id, _ in runs)
        due = {reason.id for change in status.plan.changes for reason in change.reasons}
        return ", ".join(sorted(id for id in due if counts[id] >= REPEATS))


def _version_change(status: Status, facts: Facts) -> str:
    installed = facts.packages.installed
    for change in status.plan.changes:
        if chosen := next((reason for reason in change.reasons if reason.id in _CHOICES), None):
            return f"a version would change ({chosen.summary})"
        for operation in change.fix.operations if isinstance(change.fix, Transact) else ():
            name, _, version = operation.partition("=")
            if (
                not version
                or installed.get(name, version) != version
                or packages.kernel_release(name)
            ):
                return f"a package would be replaced ({name.rstrip('-')})"
        # What comes back must be what was there.
        package_requests = [
            reason.package_request.driver
            for reason in change.reasons
            if reason.package_request and reason.package_request.driver
        ]
        had = facts.driver.library or (facts.driver.loaded and facts.driver.loaded.version)
        if any(version != had for version in package_requests):
            return f"driver {package_requests[0]} would be installed"
    return ""
