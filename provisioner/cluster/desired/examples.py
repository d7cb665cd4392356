"""Example workloads that `cluster render` writes. They are never applied."""

from collections.abc import Iterator

from provisioner.cluster.desired import edera
from provisioner.cluster.desired.manifests import new
from provisioner.cluster.merge import Document
from provisioner.components.kubernetes.cluster_settings import Claim, Cluster


def examples(cluster: Cluster) -> Iterator[tuple[str, Document]]:
    """Each example comes with a comment for its reader."""
    for name, claim in sorted(cluster.kubevirt.claims.items()):
        comment = "Add your SSH key under userData: the guest has no password."
        yield comment, _virtual_machine(name, claim)
    if cluster.sandbox == "edera":
        comment = (
            "Replace PRODUCT with the name that the node advertises, such as GH100_H100L_94GB."
        )
        yield comment, _edera_deployment()


def _edera_deployment() -> Document:
    labels = {"app": "cuda-gpu"}
    container = {
        "name": "cuda",
        "image": edera.CUDA_IMAGE,
        "command": ["/bin/sh", "-c"],
        "args": ["sleep infinity"],
        "resources": {"limits": {"nvidia.com/PRODUCT": 1}},
    }
    template = {
        "metadata": {"labels": labels, "annotations": edera.ZONE_ANNOTATIONS},
        "spec": {"runtimeClassName": "edera", "containers": [container]},
    }
    spec = {"replicas": 1, "selector": {"matchLabels": labels}, "template": template}
    return new("Deployment", "cuda-gpu", spec=spec)


def _virtual_machine(template: str, claim: Claim) -> Document:
    name = f"{template[:59]}-vm"  # It is also a label's value, which has at most 63 characters.
    gpus = [f"gpu{index}" for index in range(claim.gpus)]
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
