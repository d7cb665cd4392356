"""Checks a node against the rules across settings, which each component has in its rules.py."""

from provisioner.components.component import BrokenRules
from provisioner.components.connection import rules as connection_rules
from provisioner.components.kubernetes import rules as kubernetes_rules
from provisioner.components.node import Node
from provisioner.components.order import COMPONENTS


def broken(node: Node) -> BrokenRules:
    # Two folders have settings but assess nothing, so they are not among the components.
    yield from kubernetes_rules.broken(node)
    if not node.managed:
        return
    yield from connection_rules.broken(node)
    for component in COMPONENTS:
        yield from component.rules(node)
