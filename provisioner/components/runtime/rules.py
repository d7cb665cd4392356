"""The settings that rule out making `nvidia` the default runtime."""

from provisioner.components.component import BrokenRules
from provisioner.components.node import Node


def broken(node: Node) -> BrokenRules:
    if not node.runtime.default:
        return
    if node.toolkit.owner != "host":
        yield "runtime.default", f"has no effect with toolkit.owner: {node.toolkit.owner}"
    if node.runtime.kind == "none":
        yield "runtime.default", "has no effect with runtime.kind: none"
