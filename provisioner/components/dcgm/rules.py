"""Where DCGM cannot run on the host, or would compete with the GPU Operator's."""

from provisioner.components.component import BrokenRules
from provisioner.components.node import Node


def broken(node: Node) -> BrokenRules:
    if not node.dcgm.enabled:
        if node.dcgm.exporter:
            yield "dcgm.exporter", "needs dcgm.enabled: true"
    elif node.driver.owner in ("operator", "guest"):
        yield "dcgm.enabled", f"needs a driver on the host, but driver.owner is {node.driver.owner}"
    elif node.hosts_virtual_machines:
        yield "dcgm.enabled", "would keep the GPUs from the guests of cluster.sandbox: kubevirt"
    elif _operator_runs(node, "dcgm", by_default=False):
        yield "dcgm.enabled", _competes("dcgm")
    elif node.dcgm.exporter and _operator_runs(node, "dcgmExporter", by_default=True):
        yield "dcgm.exporter", _competes("dcgmExporter")


def _operator_runs(node: Node, operand: str, by_default: bool) -> bool:
    cluster = node.cluster
    if not cluster or node.kubernetes.exclude:
        return False
    if not cluster.operator.version and cluster.platform == "kubernetes":
        return False
    values = cluster.operator.values.get(operand)
    return bool(values.get("enabled", by_default)) if isinstance(values, dict) else by_default


def _competes(operand: str) -> str:
    return (
        "would compete with the GPU Operator's own for the GPUs' profiling counters: leave it out, "
        f"or set cluster.operator.values.{operand}.enabled: false"
    )
