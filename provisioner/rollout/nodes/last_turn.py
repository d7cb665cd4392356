"""What a node's journal keeps of its last turn, so that a soak outlasts the run that began it."""

import hashlib
import json

from provisioner.components.host.journal import LastTurn
from provisioner.components.node import Node
from provisioner.rollout.turns import keeping_out
from provisioner.status import Status


def goal(node: Node, status: Status) -> str:
    """`node` is as the inventory has it, before any version was resolved."""
    reasons = [
        each for change in status.plan.changes if change.disruption for each in change.reasons
    ]
    ids = {reason.id for reason in reasons}
    drivers = {each.package_request.driver or "" for each in reasons if each.package_request}
    update = status.node.updates.versions
    parts = [node.intent, sorted(ids), sorted(drivers), vars(update) if update else None]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def ending_now(status: Status, goal: str, seconds: int | None) -> LastTurn:
    assert status.facts
    left_with = keeping_out.symptoms(keeping_out.down(status.plan.findings))
    return LastTurn(goal, status.facts.host.boot_id, left_with, seconds)


def fault_since(last_turn: LastTurn, status: Status, counts_reboot: bool) -> str | None:
    assert status.facts
    for finding in keeping_out.down(status.plan.findings):
        if keeping_out.is_new(finding, last_turn.left_with):
            return finding.headline
    if counts_reboot and status.facts.host.boot_id != last_turn.boot_id:
        return "it has rebooted"
    return None
