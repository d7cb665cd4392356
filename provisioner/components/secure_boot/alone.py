"""Without the driver's component, which otherwise asks whether its module will load."""

from collections.abc import Iterator

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.secure_boot import key_setup, trust
from provisioner.model.finding import Finding, Later


def assess(node: Node, facts: Facts) -> Iterator[Finding | Later]:
    module = facts.boot.module
    if module and not trust.accepts(facts, module):
        yield from key_setup.steps_to_accept(node, facts, module)
