"""The labels that we set on Nodes. The MIG layout's label is set apart from these."""

from provisioner.catalog import operator
from provisioner.cluster.client.drivers import POOL, WORKLOAD
from provisioner.cluster.desired import arrangement
from provisioner.cluster.desired.arrangement import Arrangement
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.inventory.model import Inventory

# A GPUCluster does not read the one label for all operands, so each needs its own.
_DRA_OPERANDS = ("driver", "dra-driver", "dra-validator", "dcgm-dra", "dcgm-exporter-dra")


def node_labels(
    inventory: Inventory, cluster: Cluster, arranged: Arrangement | None = None
) -> dict[str, dict[str, str]]:
    """By the inventory's name for the node."""
    labels = dict.fromkeys(inventory.nodes, _of_excluded_node(cluster))
    arranged = arranged or arrangement.from_inventory(inventory, cluster)
    for node in inventory.serving:
        name = arranged.name_for(node)
        labels[node.name] = {POOL: name} if name else {}
        # From v26.7, the Operator may label a Node before it has read the default workload.
        if cluster.sandbox == "edera" and cluster.chart >= operator.LABELS_NODES_APART:
            labels[node.name][WORKLOAD] = "vm-passthrough"
    return labels


def _of_excluded_node(cluster: Cluster) -> dict[str, str]:
    operands = _DRA_OPERANDS if cluster.has_gpu_cluster else ("operands",)
    labels = {f"nvidia.com/gpu.deploy.{operand}": "false" for operand in operands}
    if cluster.vram_plugin.version:
        labels["kamiwaza.ai/gpu-vendor"] = "none"
    return labels
