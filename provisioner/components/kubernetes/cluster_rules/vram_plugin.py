"""What the VRAM plugin requires of the cluster and of its nodes."""

from collections.abc import Iterator

from provisioner.catalog import operator
from provisioner.components.kubernetes.cluster_rules.result import Broken
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.components.node import Node
from provisioner.packaging.versions import numbers

_PLUGIN = "cluster.vram_plugin"


def broken(cluster: Cluster, serving: list[Node]) -> Iterator[Broken]:
    plugin = cluster.vram_plugin
    if not plugin.version:
        if plugin.model_fields_set:
            yield Broken("vram_plugin.version", "is required")
        return
    if numbers(plugin.version) < operator.FIRST_VRAM_CHART:
        yield Broken("vram_plugin.version", "must be 1.3.2 or later, the first with a chart")
    if cluster.uses_dra or cluster.sandbox != "none":
        yield Broken(
            "vram_plugin", "needs cluster.allocation: device-plugin, and no cluster.sandbox"
        )
    refusing = [node.name for node in serving if node.toolkit.refuse_env_requests]
    if refusing:
        # The plugin must then ask for GPUs through volume mounts, which older ones cannot.
        reason = f"since {refusing[0]} has toolkit.refuse_env_requests"
        if numbers(plugin.version) < operator.FIRST_VRAM_WITH_MOUNTS:
            yield Broken("vram_plugin.version", f"must be 1.3.4 or later, {reason}")
        image = plugin.values.get("image")
        tag = numbers(str(image.get("tag", ""))) if isinstance(image, dict) else ()
        if tag and tag < operator.FIRST_VRAM_IMAGE_WITH_MOUNTS:
            yield Broken("vram_plugin.values.image.tag", f"must be v0.2.7 or later, {reason}")
    for node in serving:
        yield from _node(cluster, node)


def _node(cluster: Cluster, node: Node) -> Iterator[Broken]:
    if node.toolkit.owner != "host":
        yield Broken("toolkit.owner", f"must be host with {_PLUGIN}", node)
    if node.kubelet_root != operator.KUBELET_ROOT:
        message = f"must be /var/lib/kubelet with {_PLUGIN}; k0s takes --kubelet-root-dir for that"
        yield Broken("runtime.kubelet_root", message, node)
    if node.gpus.count and max(cluster.vram_plugin.gpu_indices, default=0) >= node.gpus.count:
        yield Broken("gpus.count", f"is too low for {_PLUGIN}.gpu_indices", node)
    if _partitions_a_shared_gpu(cluster, node.kubernetes.mig_layout or "all-disabled"):
        message = f"partitions a GPU that is also shared: leave it out of {_PLUGIN}.gpu_indices"
        yield Broken("kubernetes.mig_layout", message, node)


def _partitions_a_shared_gpu(cluster: Cluster, layout: str) -> bool:
    if layout not in cluster.mig_layouts:
        # Every other stock layout partitions all GPUs.
        return layout != "all-disabled"
    shared = set(cluster.vram_plugin.gpu_indices)  # with none listed, all are shared
    for entry in cluster.mig_layouts[layout]:
        if entry.enabled and (not shared or entry.devices == "all" or shared & set(entry.devices)):
            return True
    return False
