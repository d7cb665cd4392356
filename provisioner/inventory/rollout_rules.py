"""Checks the settings of a rollout against the nodes that they are for."""

from collections import defaultdict
from collections.abc import Iterator

from provisioner.inventory import messages
from provisioner.inventory.errors import Location
from provisioner.inventory.model import Inventory
from provisioner.inventory.names import compress
from provisioner.inventory.topology import names_by_value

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

    yield from _labels_that_look_mistyped(inventory)
    yield from _budgets_without_effect(inventory)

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


def _labels_that_look_mistyped(inventory: Inventory) -> Complaints:
    """Such a slip makes one rack two, or leaves a node out of its unit."""
    rack, unit = inventory.rollout.spread.by, inventory.rollout.together
    spellings = defaultdict(list)
    for value in names_by_value(inventory.nodes.values(), rack):
        spellings[value.casefold()].append(value)
    for alike in spellings.values():
        if len(alike) > 1:
            message = f"takes {' and '.join(alike)} for different values of {rack}"
            yield ("rollout", "spread", "by"), message

    alone = [
        names[0]
        for names in names_by_value(inventory.nodes.values(), unit).values()
        if len(names) == 1
    ]
    if alone:
        message = f"makes no unit of {compress(alone)}: no other node has the same value of {unit}"
        yield ("rollout", "together"), message


def _budgets_without_effect(inventory: Inventory) -> Complaints:
    """People take a part's budget to replace the fleet's, which is 1 unless it is raised too."""
    if "max_unavailable" in inventory.rollout.model_fields_set:
        return
    parts: dict[Location, int | str | None] = {
        ("rollout", "spread", "max_unavailable"): inventory.rollout.spread.max_unavailable
    }
    for group, rollout in inventory.group_rollouts.items():
        parts["groups", group, "rollout", "max_unavailable"] = rollout.max_unavailable
    for location, size in parts.items():
        if size not in (None, 1):
            yield location, "has no effect while the fleet's rollout.max_unavailable is 1: set that"
