"""Who owns the driver and the toolkit. One set of the Operator's values serves every node."""

from collections.abc import Callable, Iterator

from provisioner.catalog import operator
from provisioner.components.kubernetes.cluster_rules.result import Broken
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.components.node import Node

# Each of these becomes one value of the chart, with what the Operator sees of it.
_SHARED_SETTINGS: dict[str, Callable[[Node], object]] = {
    "driver.owner": lambda node: node.driver.owner.replace("external", "host"),
    "toolkit.owner": lambda node: node.toolkit.owner.replace("none", "host"),
    "runtime.kubelet_root": lambda node: node.kubelet_root,
    "toolkit.refuse_env_requests": lambda node: (
        node.toolkit.owner == "operator" and bool(node.toolkit.refuse_env_requests)
    ),
}


def broken(cluster: Cluster, serving: list[Node]) -> Iterator[Broken]:
    # One such error is enough, since the others would follow from it.
    mismatch = _misplaced_guest(cluster, serving) or _disagreement(serving)
    if mismatch:
        yield mismatch
        return
    for node in serving:
        if node.driver.owner == "operator" and node.toolkit.owner == "host":
            yield Broken("toolkit.owner", "must be operator with driver.owner: operator", node)
        if node.kubelet_root != operator.KUBELET_ROOT and cluster.chart < operator.GPU_CLUSTER:
            message = "cannot be passed to a chart before cluster.operator.version v26.7.0"
            yield Broken("runtime.kubelet_root", message, node, is_warning=True)
    yield from _driver_containers([node for node in serving if node.driver.owner == "operator"])


def _misplaced_guest(cluster: Cluster, serving: list[Node]) -> Broken | None:
    for node in serving:
        if (node.driver.owner == "guest") != (cluster.sandbox == "edera"):
            message = "must be guest with cluster.sandbox: edera, and only then"
            return Broken("driver.owner", message, node)
    return None


def _disagreement(serving: list[Node]) -> Broken | None:
    for setting, read in _SHARED_SETTINGS.items():
        for node in serving[1:]:
            first = serving[0]
            if read(node) != read(first):
                message = (
                    f"is {read(node)}, but {first.name}'s {setting} is {read(first)}, and one "
                    "Operator serves both: make them agree, or set kubernetes.exclude"
                )
                return Broken(setting, message, node)
    return None


def _driver_containers(nodes: list[Node]) -> Iterator[Broken]:
    """`nodes` are those whose driver the Operator brings."""
    kinds = {
        (node.os, node.driver.version, node.driver.flavor, node.fabric_manager.mode)
        for node in nodes
    }
    for node in nodes:
        if len(kinds) > 1 and not node.driver.version:
            yield Broken("driver.version", "is required where the Operator's drivers differ", node)
        if node.rocky.vault is True and "." not in (node.os or ""):
            yield Broken("os", "must name a minor release with rocky.vault: true", node)
