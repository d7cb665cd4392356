"""Which parts of the GPU Operator run on a node, going by the inventory."""

from provisioner.components.node import Node


def operator_runs(node: Node, operand: str, by_default: bool) -> bool:
    """`operand` is its key in the chart's values, and `by_default` what the chart says of it."""
    cluster = node.cluster
    if not cluster or node.kubernetes.exclude:
        return False
    if not cluster.operator.version and cluster.platform == "kubernetes":
        return False
    values = cluster.operator.values.get(operand)
    return bool(values.get("enabled", by_default)) if isinstance(values, dict) else by_default
