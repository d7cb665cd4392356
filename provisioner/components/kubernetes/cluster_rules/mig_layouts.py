"""Whether a node's MIG layout exists, and fits the node's GPUs."""

from collections.abc import Iterator

from provisioner.catalog import mig
from provisioner.components.kubernetes.cluster_rules.result import Broken
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.components.kubernetes.partitioning import custom_layout, stock_layout
from provisioner.components.mig import layouts
from provisioner.components.node import Node


def broken(cluster: Cluster, node: Node) -> Iterator[Broken]:
    name = node.kubernetes.mig_layout
    if not name:
        return
    for message in _faults(cluster, node, name):
        yield Broken("kubernetes.mig_layout", message, node)
    # This is no error, because the node commands work with such an inventory.
    if obstacle := _obstacle(cluster, node, name):
        message = f"will not be applied: {obstacle}"
        yield Broken("kubernetes.mig_layout", message, node, is_warning=True)
    entries = cluster.mig_layouts.get(name, ())
    count = node.gpus.count
    partitioned = {index for entry in entries if entry.enabled for index in entry.indices(count)}
    if node.gpus.peer_to_peer and count and entries and count - len(partitioned) < 2:
        message = "leaves fewer than two GPUs whole, so gpus.peer_to_peer has nothing to check"
        yield Broken("kubernetes.mig_layout", message, node, is_warning=True)


def _obstacle(cluster: Cluster, node: Node, name: str) -> str | None:
    strategy = cluster.strategy_for_mig_layouts
    entries = cluster.mig_layouts.get(name)
    geometries = mig.geometries(node.gpus.model)
    layout = custom_layout(name, entries) if entries else stock_layout(name, geometries)
    return layout.obstacle(strategy, node.gpus.count) if layout and strategy else None


def _faults(cluster: Cluster, node: Node, name: str) -> Iterator[str]:
    if node.kubernetes.exclude:
        yield "has no effect with kubernetes.exclude"
    dra_by_helm = cluster.uses_dra and cluster.platform != "openshift"
    if dra_by_helm or cluster.sandbox != "none":
        yield "needs mig-manager, which cluster.allocation: dra and cluster.sandbox leave out"
    # A model that is known to have no MIG has no geometries. An unknown model gives None.
    if mig.geometries(node.gpus.model) == () and name != "all-disabled":
        yield f"needs MIG, which gpus.model: {node.gpus.model} does not have"
    elif name in cluster.mig_layouts:
        for fault in layouts.faults(cluster.mig_layouts[name], node.gpus):
            yield f"cluster.mig_layouts.{name} {fault}"
    elif name != "all-disabled" and (cluster.mig_layouts or not name.startswith("all-")):
        # The inventory's own layouts replace the Operator's stock ones, which are named all-*.
        yield "names a layout that cluster.mig_layouts does not have"
