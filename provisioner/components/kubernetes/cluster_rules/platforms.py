"""What MKE and OpenShift require of the other settings."""

from collections.abc import Iterator

from provisioner.catalog import operator
from provisioner.components.kubernetes.cluster_rules.result import Broken
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.components.node import Node


def broken(cluster: Cluster, nodes: list[Node]) -> Iterator[Broken]:
    platform = f"cluster.platform: {cluster.platform}"
    if cluster.platform != "mke" and cluster.mke.model_fields_set:
        yield Broken("mke", f"has no effect with {platform}")
    if cluster.platform != "kubernetes" and cluster.sandbox != "none":
        message = f"cannot be {cluster.sandbox} with {platform}"
        if cluster.platform == "openshift":
            message += ", whose sandbox workloads exclude DRA"
        yield Broken("sandbox", message)
    if cluster.platform == "openshift":
        yield from _openshift(cluster, nodes)
    if cluster.platform == "mke":
        yield from _mke(cluster, nodes)


def _openshift(cluster: Cluster, nodes: list[Node]) -> Iterator[Broken]:
    platform = "cluster.platform: openshift"
    for_helm = {"chart", "release", "registry", "pull_secrets", "cdi"}
    for name in sorted(for_helm & cluster.operator.model_fields_set):
        yield Broken(f"operator.{name}", f"has no effect with {platform}, which has no Helm")
    for name in sorted({"vram_plugin", "mig_layouts"} & cluster.model_fields_set):
        yield Broken(name, f"is not supported with {platform}")
    for node in nodes:
        if node.managed:
            yield Broken("managed", f"must be false with {platform}, which has no SSH", node)


def _mke(cluster: Cluster, nodes: list[Node]) -> Iterator[Broken]:
    platform = "cluster.platform: mke"
    if cluster.mke.url and not cluster.mke.username:
        yield Broken("mke.username", "is required with cluster.mke.url")
    if cluster.mke.url and not cluster.mke.password:
        yield Broken("mke.password", "is required with cluster.mke.url")
    if cluster.operator.cdi:
        message = f"must be off with {platform}: cri-dockerd refuses its handlers"
        yield Broken("operator.cdi", message)
    if cluster.uses_dra:
        yield Broken("allocation", f"dra needs CDI, which is off with {platform}")
    for node in nodes:
        if node.kubernetes.exclude:
            continue
        if node.driver.owner == "operator":
            yield from _not_validated_by_mirantis(cluster, node)
        else:
            yield Broken("driver.owner", f"must be operator with {platform}", node)


def _not_validated_by_mirantis(cluster: Cluster, node: Node) -> Iterator[Broken]:
    versions = (cluster.mke.version, node.os, cluster.operator.version, node.driver.version)
    for validated in operator.MKE_VALIDATED:
        if all(_covers(given, full) for given, full in zip(versions, validated, strict=True)):
            return
    labels = ("MKE ", "", "Operator ", "driver ")
    named = [label + given for label, given in zip(labels, versions, strict=True) if given]
    message = f"Mirantis has not validated {', '.join(named)} together"
    yield Broken("os", message, node, is_warning=True)


def _covers(given: str | None, full: str) -> bool:
    """`3.9` covers `3.9.7`, and a version that is not given covers any."""
    return not given or full == given or full.startswith(f"{given}.")
