"""Checks the settings of a rollout against the nodes that they are for."""

from collections.abc import Iterator

from provisioner.inventory import messages
from provisioner.inventory.errors import Location
from provisioner.inventory.model import Inventory
from provisioner.inventory.names import compress

Complaints = Iterator[tuple[Location, str]]


def errors(inventory: Inventory) -> Complaints:
    """A misspelt label would otherwise bind no node, and nobody would notice."""
    rollout = inventory.rollout
    known = {label for node in inventory.nodes.values() for label in node.labels}
    named: dict[Location, str | None] = {
        ("rollout", "spread", "by"): rollout.spread.by,
        ("rollout", "together"): rollout.together,
    }
    for location, label in named.items():
        if label and label not in known:
            yield location, "names a label that no node has" + messages.suggestion(label, known)
    if rollout.spread.model_fields_set and not rollout.spread.by:
        yield ("rollout", "spread"), "needs `by`, the name of a label such as rack"


def warnings(inventory: Inventory) -> Complaints:
    nodes, label = inventory.managed, inventory.rollout.spread.by
    unlabelled = [node.name for node in nodes if label and label not in node.labels]
    if unlabelled:
        message = f"does not bind {compress(unlabelled)}, which lack the label {label}"
        yield ("rollout", "spread", "by"), message

    topology, budget = inventory.topology(nodes), inventory.budget
    reasons = (topology.why_too_large(unit, budget) for unit in topology.units.values())
    if reason := next(filter(None, reasons), None):
        yield ("rollout", "max_unavailable"), f"allows no disruption of some nodes: {reason}"

    if inventory.drift.repair in ("restart", "reboot"):
        without = [n.name for n in nodes if not inventory.rollout_of(n).window.is_given]
        message = (
            "disrupts nodes only within rollout.window: give one, or only safe repairs are made"
        )
        if len(without) == len(nodes) and not inventory.rollout.window.is_given:
            yield ("drift", "repair"), message
        elif without:
            yield ("drift", "repair"), f"{message} on {compress(without)}"
