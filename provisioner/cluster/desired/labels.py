"""The labels that we set on Nodes. The MIG layout's label is set apart from these."""

from provisioner.cluster.desired import drivers
from provisioner.components.kubernetes.settings import Cluster
from provisioner.inventory.model import Inventory

# A GPUCluster does not read the one label for all operands, so each needs its own.
_DRA_OPERANDS = ("driver", "dra-driver", "dra-validator", "dcgm-dra", "dcgm-exporter-dra")


def node_labels(inventory: Inventory, cluster: Cluster) -> dict[str, dict[str, str]]:
    """By the inventory's name for the node."""
    labels = dict.fromkeys(inventory.nodes, _of_excluded_node(cluster))
    pools = drivers.pools(inventory)
    for node in inventory.serving:
        labels[node.name] = {drivers.LABEL: pools[drivers.pool_of(node)]} if len(pools) > 1 else {}
    return labels


def _of_excluded_node(cluster: Cluster) -> dict[str, str]:
    operands = _DRA_OPERANDS if cluster.has_gpu_cluster else ("operands",)
    labels = {f"nvidia.com/gpu.deploy.{operand}": "false" for operand in operands}
    if cluster.vram_plugin.version:
        labels["kamiwaza.ai/gpu-vendor"] = "none"
    return labels
