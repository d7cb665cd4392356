"""What KubeVirt needs in order to give GPUs to virtual machines through DRA."""

from provisioner.cluster.merge import Document
from provisioner.components.kubernetes.cluster_settings import Claim, Cluster
from provisioner.packaging.versions import numbers


def spec(cluster: Cluster) -> Document:
    """Our part of the KubeVirt object's spec. Empty if its defaults will do."""
    gates = _feature_gates(cluster)
    return {"configuration": {"developerConfiguration": gates}} if gates else {}


def _feature_gates(cluster: Cluster) -> Document:
    if cluster.sandbox != "kubevirt" or not cluster.kubevirt.version:
        return {}
    if numbers(cluster.kubevirt.version) < (1, 9):
        return {"featureGates": ["GPUsWithDRA"]}
    if numbers(cluster.version or "")[:2] == (1, 34):
        # On this Kubernetes, the gate keeps a VM with a container disk from starting.
        return {"disabledFeatureGates": ["ImageVolume"]}
    return {}


def claim_template_spec(claim: Claim) -> Document:
    names = [f"gpu{index}" for index in range(claim.gpus)]
    one_gpu = {"allocationMode": "ExactCount", "count": 1, "deviceClassName": "vfio.gpu.nvidia.com"}
    parameters = {
        "apiVersion": "resource.nvidia.com/v1beta1",
        "kind": "VfioDeviceConfig",
        "iommu": {"backendPolicy": "LegacyOnly", "enableAPIDevice": True},
    }
    opaque = {"driver": "gpu.nvidia.com", "parameters": parameters}
    devices: Document = {
        "config": [{"requests": names, "opaque": opaque}],
        "requests": [{"name": name, "exactly": one_gpu} for name in names],
    }
    if claim.partitioned:
        attribute = f"gpu.nvidia.com/partition{claim.gpus}"
        devices["constraints"] = [{"requests": names, "matchAttribute": attribute}]
    return {"spec": {"devices": devices}}
