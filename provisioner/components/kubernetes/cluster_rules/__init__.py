"""Rules across the cluster's settings, and between those and its nodes' settings."""

from collections.abc import Iterator

from provisioner.catalog import operator
from provisioner.components.kubernetes.cluster_rules import (
    allocation,
    mig_layouts,
    owners,
    platforms,
    vram_plugin,
)
from provisioner.components.kubernetes.cluster_rules.result import Broken
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.components.node import Node

# With no more than these, the cluster is only there to be drained.
_CONNECTION_SETTINGS = {"kubeconfig", "context", "version", "timeout"}


def broken(cluster: Cluster, nodes: list[Node]) -> Iterator[Broken]:
    yield from _shared_node_names(nodes)
    if not cluster.operator.version:
        if cluster.model_fields_set - _CONNECTION_SETTINGS:
            yield Broken("operator.version", "is required: give the chart's, such as v26.7.0")
        return
    if cluster.chart < operator.OLDEST:
        yield Broken("operator.version", "must be v24.9.0 or later")
    serving = [node for node in nodes if not node.kubernetes.exclude]
    yield from platforms.broken(cluster, nodes)
    yield from allocation.broken(cluster, serving)
    if cluster.platform != "openshift":
        yield from owners.broken(cluster, serving)
    yield from vram_plugin.broken(cluster, serving)
    for node in nodes:
        yield from mig_layouts.broken(cluster, node)


def _shared_node_names(nodes: list[Node]) -> Iterator[Broken]:
    first_with: dict[str, str] = {}
    for node in nodes:
        first = first_with.setdefault(node.node_name, node.name)
        if first != node.name:
            message = f"is also that of {first}: give each its own"
            yield Broken("kubernetes.node_name", message, node)
