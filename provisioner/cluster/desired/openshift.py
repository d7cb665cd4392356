"""The objects for an Operator that OpenShift's catalog has installed."""

from collections.abc import Iterator

from provisioner.catalog import operator
from provisioner.cluster.desired import nvidia_drivers, values
from provisioner.cluster.merge import Document, dig, merged
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.inventory.model import Inventory

REQUIRED_IN_POLICY = (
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
_IN_GPU_CLUSTER = ("draDriver", "dcgm", "dcgmExporter", "hostPaths", "daemonsets")


def objects(inventory: Inventory, cluster: Cluster) -> Iterator[tuple[str, str, Document]]:
    """Each one's kind, name and spec. The names are those of the catalog's examples."""
    stated = values.for_operator(inventory, cluster)
    if not cluster.has_gpu_cluster:
        spec: Document = {name: {} for name in REQUIRED_IN_POLICY}
        # Without a policy for upgrades, no driver pod would ever be replaced.
        spec["driver"] = {"upgradePolicy": _upgrade_policy(inventory)}
        yield "ClusterPolicy", "gpu-cluster-policy", merged(spec, stated)
        return
    spec = {"draDriver": {}} | {name: stated[name] for name in _IN_GPU_CLUSTER if name in stated}
    yield "GPUCluster", "gpu-cluster", spec
    if dig(stated, "driver", "enabled") is not False:
        yield "NVIDIADriver", "gpu-driver", _driver(inventory, cluster, stated)


def _upgrade_policy(inventory: Inventory) -> Document:
    return nvidia_drivers.upgrade_policy(values.upgrade_limits(inventory))


def _driver(inventory: Inventory, cluster: Cluster, stated: Document) -> Document:
    """A GPUCluster brings no driver itself. This one selects every GPU node."""
    spec = nvidia_drivers.shared_spec(cluster, stated)
    stated_policy = dig(stated, "driver", "upgradePolicy") or {}
    spec["upgradePolicy"] = merged(_upgrade_policy(inventory), stated_policy)
    # A patch release is taken to run the driver of its minor release.
    usual = operator.tag("driver", f"v{cluster.chart[0]}.{cluster.chart[1]}.0")
    if version := dig(stated, "driver", "version") or usual:
        spec["version"] = version
    return spec


def unused_sections(cluster: Cluster) -> set[str]:
    """Those of the inventory's own values that only a ClusterPolicy would have."""
    if not (cluster.platform == "openshift" and cluster.has_gpu_cluster):
        return set()
    used = {*_IN_GPU_CLUSTER, "driver", *nvidia_drivers.SIDECARS}
    return (cluster.operator.values.keys() & operator.SECTIONS) - used
