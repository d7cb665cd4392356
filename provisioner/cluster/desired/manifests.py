"""The objects that go beside the chart."""

import posixpath
from collections.abc import Iterator
from typing import Any

from provisioner.catalog import operator
from provisioner.cluster.desired import drivers, kubevirt, values
from provisioner.cluster.merge import Document, dig
from provisioner.components.kubernetes.settings import Cluster
from provisioner.inventory.model import Inventory

_API_VERSIONS = {
    "Namespace": "v1",
    "ConfigMap": "v1",
    "Pod": "v1",
    "Deployment": "apps/v1",
    "RuntimeClass": "node.k8s.io/v1",
    "ClusterPolicy": "nvidia.com/v1",
    "NVIDIADriver": "nvidia.com/v1alpha1",
    "ResourceClaimTemplate": "resource.k8s.io/v1",
    "KubeVirt": "kubevirt.io/v1",
    "VirtualMachine": "kubevirt.io/v1",
}
PRIVILEGED = {f"pod-security.kubernetes.io/{m}": "privileged" for m in ("enforce", "audit", "warn")}
# mig-manager stops these services while it changes a layout.
_SERVICES = ("nvidia-persistenced", "nvidia-dcgm", "dcgm", "dcgm-exporter")
_REQUIRED_IN_POLICY = (
    "daemonsets",
    "dcgm",
    "dcgmExporter",
    "devicePlugin",
    "driver",
    "gfd",
    "nodeStatusExporter",
    "operator",
    "toolkit",
)


def new(kind: str, name: str, namespace: str | None = None, **body: Any) -> Document:
    """A manifest. `metadata` adds to the name, and other keywords become top-level fields."""
    metadata = {"name": name}
    if namespace:
        metadata["namespace"] = namespace
    metadata |= body.pop("metadata", {})
    return {"apiVersion": _API_VERSIONS[kind], "kind": kind, "metadata": metadata, **body}


def objects(inventory: Inventory, cluster: Cluster) -> Iterator[Document]:
    """In the order in which they are applied."""
    chart = values.for_operator(inventory, cluster)
    namespace = cluster.namespace
    if cluster.platform == "openshift":
        spec = {name: dict[str, Any]() for name in _REQUIRED_IN_POLICY} | chart
        yield new("ClusterPolicy", "gpu-cluster-policy", spec=spec)
        return
    yield new("Namespace", namespace)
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
    if len(pools) > 1:
        for pool, name in pools.items():
            yield new("NVIDIADriver", name, spec=_driver_spec(cluster, chart, pool, name))
    if kubevirt_spec := kubevirt.spec(cluster):
        yield new("KubeVirt", "kubevirt", "kubevirt", spec=kubevirt_spec)
    claims = cluster.kubevirt.claims
    for name in sorted({claim.namespace for claim in claims.values()} - {"default", namespace}):
        yield new("Namespace", name)
    for name, claim in sorted(claims.items()):
        yield new(
            "ResourceClaimTemplate", name, claim.namespace, spec=kubevirt.claim_template_spec(claim)
        )


def _driver_spec(cluster: Cluster, chart: Document, pool: drivers.Pool, name: str) -> Document:
    # The chart passes its `driver` section only to a default NVIDIADriver of its own.
    section = chart["driver"]
    inherited = ("repository", "image", "imagePullSecrets", "imagePullPolicy", "rdma", "certConfig")
    repository, image = posixpath.split(operator.IMAGES["driver"])
    spec: Document = {"driverType": "gpu", "repository": repository, "image": image}
    spec |= {key: section[key] for key in inherited if key in section}
    spec |= pool.settings(cluster)
    spec["nodeSelector"] = {drivers.LABEL: name}
    if variables := [*spec.get("env", ()), *section.get("env", ())]:
        spec["env"] = variables
    if tolerations := dig(chart, "daemonsets", "tolerations"):
        spec["tolerations"] = tolerations
    if pool.vault:
        spec["repoConfig"] = {"name": pool.vault_name}
    return spec
