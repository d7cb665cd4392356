"""The toolkit's settings that have no effect when someone else owns it."""

from provisioner.components.component import BrokenRules
from provisioner.components.node import Node


def broken(node: Node) -> BrokenRules:
    toolkit = node.toolkit
    if toolkit.owner == "host":
        return
    no_effect = f"has no effect with toolkit.owner: {toolkit.owner}"
    if toolkit.version:
        yield "toolkit.version", no_effect
    is_set_through_chart = node.cluster is not None and toolkit.owner == "operator"
    if toolkit.refuse_env_requests and not is_set_through_chart:
        yield "toolkit.refuse_env_requests", no_effect
