"""The objects that go beside the chart, and examples that are never applied."""

import posixpath
from collections.abc import Iterator
from typing import Any

from provisioner.catalog import operator
from provisioner.cluster.desired import drivers, values
from provisioner.cluster.merge import Document, dig
from provisioner.components.kubernetes.settings import Claim, Cluster
from provisioner.inventory.model import Inventory
from provisioner.packaging.versions import numbers

API = {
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
EDERA_ZONE = {
    "dev.edera/kernel": "ghcr.io/edera-dev/zone-nvidiagpu-kernel:6.18.33-nvidia-595.71.05",
    "dev.edera/initial-memory-request": "8192",
    "dev.edera/resource-policy": "static",
}
EDERA_IMAGE = "nvidia/cuda:13.1.2-devel-ubuntu24.04"
# mig-manager stops these while it changes a layout.
_CLIENTS = ("nvidia-persistenced", "nvidia-dcgm", "dcgm", "dcgm-exporter")
_REQUIRED_IN_POLICY = (
    *("daemonsets", "dcgm", "dcgmExporter", "devicePlugin", "driver", "gfd"),
    *("nodeStatusExporter", "operator", "toolkit"),
)


def new(kind: str, name: str, namespace: str | None = None, **body: Any) -> Document:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    metadata |= body.pop("metadata", {})
    return {"apiVersion": API[kind], "kind": kind, "metadata": metadata, **body}


def objects(inventory: Inventory, cluster: Cluster) -> Iterator[Document]:
    """In the order of applying."""
    chart, namespace = values.for_operator(inventory, cluster), cluster.namespace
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
        text = "version: v1\nsystemd-services:\n" + "".join(f"  - {n}.service\n" for n in _CLIENTS)
        yield new("ConfigMap", values.GPU_CLIENTS, namespace, data={"clients.yaml": text})
    pools = drivers.pools(inventory)
    for name, pool in {pool.vault_name: pool for pool in pools if pool.vault}.items():
        yield new("ConfigMap", name, namespace, data=pool.vault_file())
    for pool, name in pools.items() if len(pools) > 1 else ():
        yield new("NVIDIADriver", name, spec=_driver(cluster, chart, pool, name))
    if gates := kubevirt_gates(cluster):
        spec = {"configuration": {"developerConfiguration": gates}}
        yield new("KubeVirt", "kubevirt", "kubevirt", spec=spec)
    claims = cluster.kubevirt.claims
    for name in sorted({claim.namespace for claim in claims.values()} - {"default", namespace}):
        yield new("Namespace", name)
    for name, claim in sorted(claims.items()):
        yield new("ResourceClaimTemplate", name, claim.namespace, spec=_claim(claim))


def _driver(cluster: Cluster, chart: Document, pool: drivers.Pool, name: str) -> Document:
    """The chart passes its `driver` section only to a default NVIDIADriver of its own."""
    section = chart["driver"]
    inherited = ("repository", "image", "imagePullSecrets", "imagePullPolicy", "rdma", "certConfig")
    repository, image = posixpath.split(operator.IMAGES["driver"])
    spec = {"driverType": "gpu", "repository": repository, "image": image}
    spec |= {key: section[key] for key in inherited if key in section}
    own: Document = {**spec, **pool.settings(cluster), "nodeSelector": {drivers.LABEL: name}}
    if variables := [*own.get("env", ()), *section.get("env", ())]:
        own["env"] = variables
    if tolerations := dig(chart, "daemonsets", "tolerations"):
        own["tolerations"] = tolerations
    return own | ({"repoConfig": {"name": pool.vault_name}} if pool.vault else {})


def kubevirt_gates(cluster: Cluster) -> Document:
    if cluster.sandbox != "kubevirt" or not cluster.kubevirt.version:
        return {}
    if numbers(cluster.kubevirt.version) < (1, 9):
        return {"featureGates": ["GPUsWithDRA"]}
    # On Kubernetes 1.34, it keeps a VM with a container disk from starting.
    is_affected = numbers(cluster.version or "")[:2] == (1, 34)
    return {"disabledFeatureGates": ["ImageVolume"]} if is_affected else {}


def _claim(claim: Claim) -> Document:
    names = [f"gpu{index}" for index in range(claim.gpus)]
    one = {"allocationMode": "ExactCount", "count": 1, "deviceClassName": "vfio.gpu.nvidia.com"}
    parameters = {
        "apiVersion": "resource.nvidia.com/v1beta1",
        "kind": "VfioDeviceConfig",
        "iommu": {"backendPolicy": "LegacyOnly", "enableAPIDevice": True},
    }
    opaque = {"driver": "gpu.nvidia.com", "parameters": parameters}
    devices: Document = {
        "config": [{"requests": names, "opaque": opaque}],
        "requests": [{"name": name, "exactly": one} for name in names],
    }
    if claim.partitioned:
        attribute = f"gpu.nvidia.com/partition{claim.gpus}"
        devices["constraints"] = [{"requests": names, "matchAttribute": attribute}]
    return {"spec": {"devices": devices}}


def examples(cluster: Cluster) -> Iterator[tuple[str, Document]]:
    """Each with a comment for its reader."""
    for name, claim in sorted(cluster.kubevirt.claims.items()):
        yield "Add your SSH key under userData: the guest has no password.", _machine(name, claim)
    if cluster.sandbox == "edera":
        labels = {"app": "cuda-gpu"}
        container = {
            "name": "cuda",
            "image": EDERA_IMAGE,
            "command": ["/bin/sh", "-c"],
            "args": ["sleep infinity"],
            "resources": {"limits": {"nvidia.com/PRODUCT": 1}},
        }
        template = {
            "metadata": {"labels": labels, "annotations": EDERA_ZONE},
            "spec": {"runtimeClassName": "edera", "containers": [container]},
        }
        spec = {"replicas": 1, "selector": {"matchLabels": labels}, "template": template}
        comment = (
            "Replace PRODUCT with the name that the node advertises, such as GH100_H100L_94GB."
        )
        yield comment, new("Deployment", "cuda-gpu", spec=spec)


def _machine(template: str, claim: Claim) -> Document:
    name, gpus = f"{template[:59]}-vm", [f"gpu{index}" for index in range(claim.gpus)]
    volumes = [
        {"name": "containerdisk", "containerDisk": {"image": "quay.io/containerdisks/fedora:44"}},
        {
            "name": "cloudinitdisk",
            "cloudInitNoCloud": {"userData": "#cloud-config\nssh_authorized_keys: []\n"},
        },
    ]
    devices = {
        "disks": [{"name": volume["name"], "disk": {"bus": "virtio"}} for volume in volumes],
        "gpus": [{"name": gpu, "claimName": "gpu-claim", "requestName": gpu} for gpu in gpus],
    }
    domain = {
        "cpu": {"cores": 8},
        "devices": devices,
        "resources": {"requests": {"memory": "64Gi"}},
    }
    claims = [{"name": "gpu-claim", "resourceClaimTemplateName": template}]
    instance = {
        "metadata": {"labels": {"kubevirt.io/domain": name}},
        "spec": {"resourceClaims": claims, "domain": domain, "volumes": volumes},
    }
    spec = {"runStrategy": "Always", "template": instance}
    return new("VirtualMachine", name, claim.namespace, spec=spec)


def labels(inventory: Inventory, cluster: Cluster) -> dict[str, dict[str, str]]:
    """By the inventory's name for the node. The MIG layout is set apart from these."""
    # A GPUCluster does not read the label for all operands.
    parts = ("driver", "dra-driver", "dra-validator", "dcgm-dra", "dcgm-exporter-dra")
    kept_out = {
        f"nvidia.com/gpu.deploy.{part}": "false"
        for part in (parts if cluster.has_gpu_cluster else ("operands",))
    }
    kept_out |= {"kamiwaza.ai/gpu-vendor": "none"} if cluster.vram_plugin.version else {}
    pools = drivers.pools(inventory)
    found = dict.fromkeys(inventory.nodes, kept_out)
    for node in inventory.serving:
        found[node.name] = {drivers.LABEL: pools[drivers.pool_of(node)]} if len(pools) > 1 else {}
    return found
