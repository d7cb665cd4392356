"""The objects that go beside the chart."""

from collections.abc import Iterator
from typing import Any

from provisioner.catalog import operator
from provisioner.cluster.desired import (
    arrangement,
    drivers,
    kubevirt,
    nvidia_drivers,
    openshift,
    values,
)
from provisioner.cluster.desired.arrangement import Arrangement
from provisioner.cluster.merge import Document, dig, merged
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.inventory.model import Inventory

_API_VERSIONS = {
    "Namespace": "v1",
    "ConfigMap": "v1",
    "Pod": "v1",
    "Deployment": "apps/v1",
    "RuntimeClass": "node.k8s.io/v1",
    "ClusterPolicy": "nvidia.com/v1",
    "GPUCluster": "nvidia.com/v1alpha1",
    "NVIDIADriver": "nvidia.com/v1alpha1",
    "ResourceClaimTemplate": "resource.k8s.io/v1",
    "KubeVirt": "kubevirt.io/v1",
    "VirtualMachine": "kubevirt.io/v1",
}
PRIVILEGED = {f"pod-security.kubernetes.io/{m}": "privileged" for m in ("enforce", "audit", "warn")}
# mig-manager stops these services while it changes a layout. Our list replaces the Operator's, and
# so has all of those too, which a DGX needs.
_SERVICES = (
    "nvidia-persistenced",
    "nvsm",
    "nvsm-mqtt",
    "nvsm-core",
    "nvsm-api-gateway",
    "nvsm-notifier",
    "nv_peer_mem",
    "nvidia-dcgm",
    "dcgm",
    "dcgm-exporter",
)


def new(kind: str, name: str, namespace: str | None = None, **body: Any) -> Document:
    """A manifest. `metadata` adds to the name, and other keywords become top-level fields."""
    metadata = {"name": name}
    if namespace:
        metadata["namespace"] = namespace
    metadata |= body.pop("metadata", {})
    return {"apiVersion": _API_VERSIONS[kind], "kind": kind, "metadata": metadata, **body}


def objects(
    inventory: Inventory,
    cluster: Cluster,
    arranged: Arrangement | None = None,
    others_values: Document | None = None,
) -> Iterator[Document]:
    """In the order in which they are applied. `others_values` are in the release, and not ours."""
    namespace = cluster.namespace
    if cluster.platform == "openshift":
        for kind, name, spec in openshift.objects(inventory, cluster):
            yield new(kind, name, spec=spec)
        return
    arranged = arranged or arrangement.from_inventory(inventory, cluster)
    chart = values.for_operator(inventory, cluster, arranged)
    admission = {"pod-security.kubernetes.io/enforce": "privileged"}
    yield new("Namespace", namespace, metadata={"labels": admission})
    if cluster.vram_plugin.version:
        labels = PRIVILEGED | {"istio-injection": "disabled"}
        yield new("Namespace", operator.VRAM_NAMESPACE, metadata={"labels": labels})
    if any(node.toolkit.owner == "host" for node in inventory.serving):
        yield new("RuntimeClass", "nvidia", handler="nvidia")
    if dig(chart, "migManager", "gpuClientsConfig", "name") == values.GPU_CLIENTS:
        services = "".join(f"  - {name}.service\n" for name in _SERVICES)
        text = f"version: v1\nsystemd-services:\n{services}"
        yield new("ConfigMap", values.GPU_CLIENTS, namespace, data={"clients.yaml": text})
    pools = drivers.pools(inventory)
    vault_pools = {pool.vault_name: pool for pool in pools if pool.vault}
    for name, pool in vault_pools.items():
        yield new("ConfigMap", name, namespace, data=pool.vault_file())
    shared = merged(others_values or {}, values.for_every_pool(inventory, cluster))
    for named in arranged.named.values():
        yield new("NVIDIADriver", named.name, spec=nvidia_drivers.spec(cluster, shared, named))
    if kubevirt_spec := kubevirt.spec(cluster):
        yield new("KubeVirt", "kubevirt", "kubevirt", spec=kubevirt_spec)
    claims = cluster.kubevirt.claims
    for name in sorted({claim.namespace for claim in claims.values()} - {"default", namespace}):
        yield new("Namespace", name)
    for name, claim in sorted(claims.items()):
        yield new(
            "ResourceClaimTemplate", name, claim.namespace, spec=kubevirt.claim_template_spec(claim)
        )
