"""Rules across the settings of health."""

from provisioner.components.component import BrokenRules
from provisioner.components.node import Node


def broken(node: Node) -> BrokenRules:
    if node.health.diagnostics and not node.health.enabled:
        yield (
            "health.diagnostics",
            "must be 0 where health.enabled is false, since none is run there",
        )
