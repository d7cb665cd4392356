"""Where DCGM cannot run on the host, or would compete with the GPU Operator's."""

from provisioner.components.component import BrokenRules
from provisioner.components.gpus.operands import operator_runs
from provisioner.components.node import Node


def broken(node: Node) -> BrokenRules:
    if not node.dcgm.enabled:
        if node.dcgm.exporter:
            yield "dcgm.exporter", "needs dcgm.enabled: true"
    elif node.driver.owner in ("operator", "guest"):
        yield "dcgm.enabled", f"needs a driver on the host, but driver.owner is {node.driver.owner}"
    elif node.hosts_virtual_machines:
        yield "dcgm.enabled", "would keep the GPUs from the guests of cluster.sandbox: kubevirt"
    elif operator_runs(node, "dcgm", by_default=False):
        yield "dcgm.enabled", _competes("dcgm")
    elif node.dcgm.exporter and operator_runs(node, "dcgmExporter", by_default=True):
        yield "dcgm.exporter", _competes("dcgmExporter")


def _competes(operand: str) -> str:
    return (
        "would compete with the GPU Operator's own for the GPUs' profiling counters: leave it out, "
        f"or set cluster.operator.values.{operand}.enabled: false"
    )
