"""Rules for how GPUs are handed out: by the device plugin or by DRA, and to which sandbox."""

from collections.abc import Iterator

from provisioner.catalog import operator
from provisioner.components.kubernetes.cluster_rules.result import Broken
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.components.node import Node
from provisioner.packaging.versions import numbers


def broken(cluster: Cluster, serving: list[Node]) -> Iterator[Broken]:
    yield from _allocation(cluster, serving)
    yield from _kubevirt(cluster, serving)


def _allocation(cluster: Cluster, serving: list[Node]) -> Iterator[Broken]:
    if cluster.sandbox == "kubevirt" and not cluster.uses_dra:
        yield Broken("allocation", "must be dra with cluster.sandbox: kubevirt")
    if cluster.sandbox == "edera" and (cluster.uses_dra or cluster.compute_domains):
        setting = "allocation" if cluster.uses_dra else "compute_domains"
        yield Broken(
            setting, "needs DRA and a host's driver, which cluster.sandbox: edera excludes"
        )
        return
    if cluster.compute_domains and cluster.sandbox == "kubevirt":
        yield Broken("compute_domains", "must be off with cluster.sandbox: kubevirt")
    elif cluster.compute_domains and not cluster.uses_dra and cluster.platform != "openshift":
        yield Broken("compute_domains", "needs cluster.allocation: dra, except on OpenShift")
    if cluster.uses_dra and cluster.platform != "openshift":
        yield from _needed_for_dra(cluster, serving)


def _needed_for_dra(cluster: Cluster, serving: list[Node]) -> Iterator[Broken]:
    # Messages name the setting that turned DRA on.
    dra = "cluster.allocation: dra" if cluster.allocation else "cluster.sandbox: kubevirt"
    if cluster.chart < operator.GPU_CLUSTER:
        yield Broken("operator.version", f"must be v26.7.0 or later with {dra}")
    if cluster.operator.cdi is False:
        yield Broken("operator.cdi", f"must be on with {dra}")
    if cluster.version:
        # Only as many parts are compared as were given: a bare 1.34 may well be new enough.
        version = numbers(cluster.version)
        if version < operator.FIRST_DRA_KUBERNETES[: len(version)]:
            yield Broken("version", f"must be 1.34.2 or later with {dra}")
    for node in serving:
        # With KubeVirt, the node's own rules already say this.
        is_too_old = node.driver.version and numbers(node.driver.version)[0] < 580
        if is_too_old and cluster.sandbox != "kubevirt":
            yield Broken("driver.version", f"must be 580 or later with {dra}", node)
        if node.toolkit.refuse_env_requests and node.toolkit.owner == "operator":
            yield Broken(
                "toolkit.refuse_env_requests", f"has no toolkit to act on with {dra}", node
            )


def _most_gpus(nodes: list[Node]) -> int | None:
    """The highest `gpus.count`. It is unknown if any node gives none."""
    counts = [node.gpus.count for node in nodes if node.gpus.count]
    return max(counts) if counts and len(counts) == len(nodes) else None


def _kubevirt(cluster: Cluster, serving: list[Node]) -> Iterator[Broken]:
    kubevirt = cluster.kubevirt
    if cluster.sandbox != "kubevirt":
        if kubevirt.model_fields_set:
            yield Broken("kubevirt", "has no effect without cluster.sandbox: kubevirt")
        return
    if kubevirt.version and numbers(kubevirt.version) < operator.FIRST_DRA_KUBEVIRT:
        yield Broken("kubevirt.version", "must be v1.8.0 or later with cluster.sandbox: kubevirt")
    most_gpus = _most_gpus(serving)
    has_partitions = any(node.fabric_manager.mode == "partitioned" for node in serving)
    for name, claim in kubevirt.claims.items():
        where = f"kubevirt.claims.{name}"
        if claim.partitioned and not has_partitions:
            yield Broken(
                f"{where}.partitioned", "needs a node with fabric_manager.mode: partitioned"
            )
        if claim.partitioned and claim.gpus not in (1, 2, 4, 8):
            yield Broken(f"{where}.gpus", "must be 1, 2, 4 or 8 with partitioned: true")
        if most_gpus and claim.gpus > most_gpus:
            yield Broken(f"{where}.gpus", f"is more than any node's gpus.count ({most_gpus})")
