"""Rules for one node's Kubernetes settings. cluster_rules/ has those that span nodes."""

from provisioner.components.component import BrokenRules
from provisioner.components.node import Node


def broken(node: Node) -> BrokenRules:
    if node.cluster:
        return
    for name in sorted(node.kubernetes.model_fields_set - {"node_name"}):
        yield f"kubernetes.{name}", "has no effect without a `cluster` section"
