"""What a run learns of a node, and leaves in its journal for later runs."""

from collections.abc import Sequence
from typing import Any

from provisioner.components.boot.fixes import Reboot
from provisioner.components.facts import Facts
from provisioner.components.health.verdict import referrals_to_store
from provisioner.components.host.journal import FailedDisruption
from provisioner.components.node import Node
from provisioner.components.packages.fixes import Transact
from provisioner.model.finding import Finding, Trait
from provisioner.plan import withholding
from provisioner.plan.plan import Change
from provisioner.rollout.release.released_nodes import is_released
from provisioner.status import Status

_NOTHING_LEFT = {"summary": "find nothing left to do", "disruption": "safe", "findings": []}
_ADOPTED = {
    "summary": "adopt the node again after its release",
    "disruption": "safe",
    "findings": [],
}


class Memory:
    """For one node. `node` is as the inventory has it, before any version was resolved."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._gpus: tuple[str, ...] = ()
        self._failed: list[tuple[str, str]] = []  # a step, and a finding that it left
        self._offered: dict[str, Any] = {}
        self._written: dict[str, Any] = {}

    def remember_gpus(self, facts: Facts) -> None:
        """Keep the longest list of GPUs seen, since one may vanish in a reboot of this run."""
        self._gpus = max(tuple(gpu.address for gpu in facts.gpus.pci), self._gpus, key=len)

    def disruptions_failed(self, changes: Sequence[Change], findings: Sequence[Finding]) -> None:
        """`findings` are those that the node was left with."""
        # A transaction that was cut off or refused is finished by running it again.
        steps = {c.fix.step for c in changes if c.disruption and not isinstance(c.fix, Transact)}
        reasons = {reason.id for c in changes if c.disruption for reason in c.reasons}
        for finding in findings:
            if not finding.fix or finding.has(Trait.GPU_FAULT):
                continue
            if finding.has(Trait.SITE_CHECK):
                # All checks share a step, and a role has failed if the reboot after it has.
                has_failed = finding.id in reasons
            else:
                has_failed = finding.fix.step in steps
            if has_failed:
                self._failed.append((finding.fix.step, finding.id))

    def reboot_attempts(self, facts: Facts, changes: Sequence[Change]) -> list[dict[str, str]]:
        """What has failed if the node comes back from this pass's reboot with the same findings."""
        situation = withholding.situation(self._node, facts)
        return [
            FailedDisruption(change.fix.step, reason.id, situation, when="").as_stored()
            for change in changes
            # An enrollment that was cut off is for its console to judge.
            if isinstance(change.fix, Reboot) and not change.fix.enrolls
            for reason in change.reasons
            if not reason.has(Trait.GPU_FAULT)
        ]

    def journal_updates(self, status: Status, is_persons_run: bool) -> dict[str, Any]:
        """The arguments of `session.unlock` that the journal does not have yet."""
        facts = status.facts
        if not facts:
            return {}
        self.remember_gpus(facts)
        found: dict[str, Any] = {}
        was_ever_changed = facts.host.journal.recent or status.done or self._failed
        if is_released(self._node, facts) and not (status.done or self._failed):
            if not (is_persons_run and status.state == "ok" and _has_nothing_left(status)):
                # Nothing of ours may come back. A purged node could not refuse it.
                self._offered = {}
                return {}
            found = {"adopt": True, "intent": self._node.intent, "entry": {"changes": [_ADOPTED]}}
        # A node that was right as it was found has its GPUs counted. A refused one is not touched.
        if was_ever_changed or status.state == "ok":
            found["gpus"] = self._gpu_addresses(facts)
        if not status.shows(Trait.LOCKED):
            found["referrals"] = referrals_to_store(self._node, facts)
        if was_ever_changed:
            found["failed_disruptions"] = self._failed_disruptions(status, facts)
        if was_ever_changed and is_persons_run and _has_nothing_left(status):
            journal = facts.host.journal
            if journal.intent != self._node.intent:
                found["intent"] = self._node.intent
            # Otherwise `remediate` would for ever take the pass that was cut off for unfinished.
            if journal.recent and journal.recent[-1].outcome != "done":
                found["entry"] = {"changes": [_NOTHING_LEFT]}
        updates = {
            key: value
            for key, value in found.items()
            if value is not None and self._written.get(key) != value
        }
        self._offered = updates
        return updates

    def written(self) -> None:
        """The node has taken the last updates."""
        self._written |= self._offered

    @property
    def has_adopted(self) -> bool:
        """Whether this run has ended the node's release without a pass."""
        return "adopt" in self._written

    def _gpu_addresses(self, facts: Facts) -> list[str] | None:
        present, known = [gpu.address for gpu in facts.gpus.pci], facts.host.journal.gpus
        if self._node.gpus.count == len(present):
            # A person has said that this is all, so GPUs that were taken out are forgotten.
            return present if len(present) != len(known) else None
        return list(self._gpus) if len(self._gpus) > len(known) else None

    def _failed_disruptions(self, status: Status, facts: Facts) -> list[dict[str, str]] | None:
        earlier = facts.host.journal.failed_disruptions
        kept = withholding.still_in_force(self._node, facts, status.plan.findings)
        attempts = {(attempt.step, attempt.finding): attempt for attempt in kept}
        for step, id in self._failed:
            situation = withholding.situation(self._node, facts)
            attempts[step, id] = FailedDisruption(step, id, situation, when="")
        if tuple(attempts.values()) == earlier:
            return None
        return [attempt.as_stored() for attempt in attempts.values()]


def _has_nothing_left(status: Status) -> bool:
    """Whether the node has been brought to its settings."""
    is_blocked = any(finding.blocks for finding in status.findings)
    return not (status.failure or status.plan.changes or status.plan.has_withheld_fix or is_blocked)
