"""What an unattended repair must leave to a person."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from provisioner.components.boot.fixes import Reboot
from provisioner.components.facts import Facts
from provisioner.components.packages.fixes import Transact
from provisioner.inventory.model import Inventory
from provisioner.model.finding import Finding, Trait
from provisioner.packaging import catalog
from provisioner.plan.plan import Change
from provisioner.rollout.release.released_nodes import is_released
from provisioner.status import Status

# A repair that was made so often within the period is not made again.
REPEATS = 3
PERIOD = timedelta(hours=24)


class Veto:
    def __init__(self, inventory: Inventory, run: str) -> None:
        """`run` is the token of this run, whose own entries in a journal are no obstacle."""
        self._inventory = inventory
        self._run = run

    def __call__(self, status: Status) -> Finding | None:
        facts = status.facts
        if not facts:
            return None
        if is_released(status.node, facts):
            summary = "the node was released: take it out of the inventory, or run `apply`"
            return Finding("drift.needs_apply", summary, waits=True)
        cause = self._unsettled_history(status, facts) or _version_change(status, facts)
        if cause:
            return Finding("drift.needs_apply", f"{cause}: run `provisioner apply`", waits=True)
        names = ", ".join(self._recurring(status, facts))
        if names:
            summary = (
                f"{names} was repaired {REPEATS} times within a day, and is back: find what undoes "
                "the repair, then run `apply`"
            )
            return Finding("drift.recurring", summary, names, "a repair that lasts", waits=True)
        return None

    def _unsettled_history(self, status: Status, facts: Facts) -> str | None:
        """Why the node has no known good state for a repair to bring back."""
        journal = facts.host.journal
        last = journal.recent[-1] if journal.recent else None
        if last and last.run == self._run:
            return None
        if not journal.intent:
            if status.shows(Trait.FIRST_SETUP):
                return "the node has never been provisioned"
            if not (facts.gpus.answering or facts.driver.loaded or journal.turn):
                return "the node has never been seen to work"
        if journal.intent not in (None, self._inventory.nodes[status.name].intent):
            return "its settings have changed since it was last applied"
        is_in_anothers_turn = journal.turn and journal.turn.get("run") != self._run
        if (is_in_anothers_turn or facts.host.disrupted) and not _is_between_rungs(status, facts):
            return "an earlier run disrupted the node, and did not see it through"
        if last and last.command != "remediate" and (last.outcome != "done" or not journal.intent):
            return "a person's run on it is not finished"
        return None

    def _recurring(self, status: Status, facts: Facts) -> list[str]:
        """The ids of the due findings that earlier unattended runs have repaired too often."""
        journal = facts.host.journal
        repairs: set[tuple[str, str]] = set()
        for entry in reversed(journal.recent):
            if entry.command != "remediate":
                break
            if entry.run != self._run and _is_within_period(entry.started, journal.now):
                repairs |= {(id, entry.run) for id in entry.findings}
        counts = Counter(id for id, _ in repairs)
        reasons = [reason for change in status.plan.changes for reason in change.reasons]
        # The ladder of repairs has a limit of its own, for each GPU.
        due = {reason.id for reason in reasons if not reason.has(Trait.GPU_FAULT)}
        return sorted(id for id in due if counts[id] >= REPEATS)


def _is_between_rungs(status: Status, facts: Facts) -> bool:
    """An unattended reset has not helped, and its run could not make the reboot that is next."""
    journal = facts.host.journal
    if not (journal.recent and journal.gate.repairing):
        return False
    last = journal.recent[-1]
    is_reboot_next = any(
        isinstance(each.fix, Reboot) and each.fix.repairs for each in status.plan.changes
    )
    return is_reboot_next and (last.command, last.outcome) == ("remediate", "done")


def _is_within_period(started: str, now: str) -> bool:
    """Both are by the node's clock, which may since have been corrected. People edit them too."""
    try:
        moment = datetime.fromisoformat(started)
    except (ValueError, TypeError):
        return False
    age = datetime.fromisoformat(now) - moment.replace(tzinfo=moment.tzinfo or UTC)
    return timedelta(0) <= age <= PERIOD


def _version_change(status: Status, facts: Facts) -> str | None:
    for change in status.plan.changes:
        for reason in change.reasons:
            if reason.has(Trait.CHANGES_VERSION):
                return f"a version would change ({reason.summary})"
        if package := _replaced_package(change, facts):
            return f"a package would be replaced ({package})"
        if driver := _other_driver(change, facts):
            return f"driver {driver} would be installed"
    return None


def _replaced_package(change: Change, facts: Facts) -> str | None:
    if not isinstance(change.fix, Transact):
        return None
    for operation in change.fix.operations:
        name, _, version = operation.partition("=")
        is_removed = not version
        gets_other_version = facts.packages.installed.get(name, version) != version
        if is_removed or gets_other_version or catalog.kernel_release(name):
            return name.rstrip("-")
    return None


def _other_driver(change: Change, facts: Facts) -> str | None:
    """A driver that is put back must be the one that was there."""
    present = facts.driver.library
    if not present and facts.driver.loaded:
        present = facts.driver.loaded.version
    for reason in change.reasons:
        request = reason.package_request
        if request and request.driver and request.driver != present:
            return request.driver
    return None
