"""The Helm values that an inventory implies. None is given that the chart would ignore."""

import posixpath
from collections.abc import Iterator
from itertools import chain
from typing import Any

import yaml

from provisioner.catalog import operator
from provisioner.cluster.desired import arrangement, drivers, nvidia_drivers
from provisioner.cluster.desired.arrangement import Arrangement
from provisioner.cluster.merge import Document, dig, leaves, merged, nested
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.inventory.model import Inventory

ACCEPTS_MOUNTS = "ACCEPT_NVIDIA_VISIBLE_DEVICES_AS_VOLUME_MOUNTS"
ACCEPTS_ENVIRONMENT = "ACCEPT_NVIDIA_VISIBLE_DEVICES_ENVVAR_WHEN_UNPRIVILEGED"
# The names of two ConfigMaps that mig-manager reads.
MIG_CONFIG = "custom-mig-config"
GPU_CLIENTS = "gpu-clients"
NFD_IMAGE = "node-feature-discovery.image"  # a section of a subchart, with keys of its own
_OFF_FOR_EDERA = (
    "driver",
    "toolkit",
    "devicePlugin",
    "dcgmExporter",
    "gfd",
    "migManager",
    "vgpuDeviceManager",
    "vfioManager",
    "kataManager",
)
# Values, each with its dotted path.
Pairs = Iterator[tuple[str, Any]]


def for_operator(
    inventory: Inventory, cluster: Cluster, arranged: Arrangement | None = None
) -> Document:
    """All of the chart's values. On OpenShift, they become the policy's spec.

    Without `arranged`, the drivers are as the inventory alone implies.
    """
    document: Document = merged(derived(inventory, cluster, arranged), cluster.operator.values)
    if arranged and arranged.needs_nvidia_drivers:
        # What the running drivers need goes before even the inventory's own values.
        document = merged(document, _document(_driver(arranged)))
    return document


def for_every_pool(inventory: Inventory, cluster: Cluster) -> Document:
    """The same, without those that describe the pool of the chart's own driver."""
    without_pools = Arrangement(of_chart={})
    document: Document = merged(derived(inventory, cluster, without_pools), cluster.operator.values)
    return document


def for_vram_plugin(cluster: Cluster) -> Document:
    plugin = cluster.vram_plugin
    indices = {"gpuIndices": list(plugin.gpu_indices)} if plugin.gpu_indices else {}
    return indices | plugin.values


def derived(
    inventory: Inventory, cluster: Cluster, arranged: Arrangement | None = None
) -> Document:
    """The values that follow from the settings, without `cluster.operator.values`."""
    if cluster.platform == "openshift":
        return _document(_openshift(cluster))
    if cluster.sandbox == "edera":
        document = _document(_edera())
    else:
        allocation = _dra if cluster.uses_dra else _device_plugin
        document = _document(
            _driver(arranged or arrangement.from_inventory(inventory, cluster)),
            _upgrade_budget(inventory, cluster) if drivers.pools(inventory) else iter(()),
            allocation(inventory, cluster),
            _kubelet_root(inventory, cluster),
        )
    sections = sections_with_images(cluster, merged(document, cluster.operator.values))
    return dict(merged(document, _document(_registry(cluster, sections))))


def _document(*parts: Pairs) -> Document:
    document: Document = {}
    for path, value in chain(*parts):
        document = merged(document, nested(path, value))
    return document


def _kubelet_root(inventory: Inventory, cluster: Cluster) -> Pairs:
    root = inventory.serving[0].kubelet_root if inventory.serving else operator.KUBELET_ROOT
    if root != operator.KUBELET_ROOT and cluster.chart >= operator.GPU_CLUSTER:
        yield "hostPaths.kubeletRootDir", root


def _variable(name: str, value: str) -> list[Document]:
    return [{"name": name, "value": value}]


def _openshift(cluster: Cluster) -> Pairs:
    if not cluster.has_gpu_cluster:
        yield "devicePlugin.enabled", not cluster.uses_dra
    if cluster.mig_strategy and not cluster.has_gpu_cluster:
        yield "mig.strategy", cluster.mig_strategy
    if cluster.uses_dra and not cluster.has_gpu_cluster:
        yield "draDriver.gpus.enabled", True
    if cluster.compute_domains or (cluster.uses_dra and cluster.compute_domains is False):
        yield "draDriver.computeDomains.enabled", cluster.compute_domains


def _edera() -> Pairs:
    for name in _OFF_FOR_EDERA:
        yield f"{name}.enabled", False
    yield "sandboxWorkloads", {"enabled": True, "defaultWorkload": "vm-passthrough"}
    repository, image = posixpath.split(operator.IMAGES["sandboxDevicePlugin"])
    yield "sandboxDevicePlugin", {"enabled": True, "repository": repository, "image": image}
    yield "sandboxDevicePlugin", {"version": operator.EDERA_PLUGIN, "imagePullPolicy": "Always"}


def _driver(arranged: Arrangement) -> Pairs:
    if arranged.of_chart is None and not arranged.needs_nvidia_drivers:
        yield "driver.enabled", False
        return
    if arranged.of_chart:
        yield "driver", arranged.of_chart
    if arranged.needs_nvidia_drivers:
        yield "driver.nvidiaDriverCRD.enabled", True
    if arranged.of_chart is None:
        yield "driver.nvidiaDriverCRD.deployDefaultCR", False


def budget(inventory: Inventory) -> int:
    """How many of the cluster's nodes may be out of service at once."""
    return inventory.rollout.budget(sum(not node.out_of_service for node in inventory.serving))


def upgrade_limits(inventory: Inventory) -> Document:
    """The budget, as the Operator's upgrade policy has it. The lower of the two counts."""
    # The Operator takes nodes that are out of service for unavailable, and we do not count them.
    retired = sum(bool(node.out_of_service) for node in inventory.serving)
    return {"maxParallelUpgrades": budget(inventory), "maxUnavailable": budget(inventory) + retired}


def _upgrade_budget(inventory: Inventory, cluster: Cluster) -> Pairs:
    stated = dig(cluster.operator.values, "driver", "upgradePolicy") or {}
    for name, limit in upgrade_limits(inventory).items():
        if name not in stated:
            yield f"driver.upgradePolicy.{name}", limit


def _dra(inventory: Inventory, cluster: Cluster) -> Pairs:
    yield "clusterPolicy.deployCR", False
    yield "gpuCluster.deployCR", True
    if cluster.sandbox == "kubevirt":
        yield "dcgmExporter.enabled", False
        yield "draDriver.computeDomains.enabled", False
        yield "draDriver.featureGates", {"PassthroughSupport": True, "DeviceMetadata": True}
    elif cluster.compute_domains is not None:
        yield "draDriver.computeDomains.enabled", cluster.compute_domains
    if any(node.fabric_manager.mode == "partitioned" for node in inventory.serving):
        yield "draDriver.featureGates.FabricManagerPartitioning", True


def _device_plugin(inventory: Inventory, cluster: Cluster) -> Pairs:
    serving = inventory.serving
    has_cdi_by_default = cluster.chart >= operator.CDI_BY_DEFAULT
    refuses = any(node.toolkit.refuse_env_requests for node in serving)
    cdi = uses_cdi(inventory, cluster)
    if cdi != has_cdi_by_default:
        yield "cdi.enabled", cdi
    if refuses and not cdi:
        yield "devicePlugin.env", _variable("DEVICE_LIST_STRATEGY", "volume-mounts")
    if not any(node.toolkit.owner == "operator" for node in serving):
        yield "toolkit.enabled", False
    elif any(node.toolkit.refuse_env_requests is not None for node in serving):
        yield "toolkit.env", _variable(ACCEPTS_MOUNTS, "true")
        yield "toolkit.env", _variable(ACCEPTS_ENVIRONMENT, "false" if refuses else "true")
    yield from _bundled_containerd(inventory, cluster)
    if cluster.platform == "mke":
        yield "nfd.enabled", False
        if has_cdi_by_default:
            yield "operator.runtimeClass", "docker"
            yield "toolkit.env", _variable("NVIDIA_RUNTIME_SET_AS_DEFAULT", "true")
    has_host_driver = not drivers.pools(inventory)
    if has_host_driver:
        yield "migManager.gpuClientsConfig.name", GPU_CLIENTS
    needs_strategy = has_host_driver or any(node.kubernetes.mig_layout for node in serving)
    if cluster.mig_strategy:
        yield "mig.strategy", cluster.mig_strategy
    elif needs_strategy and cluster.stated_mig_strategy != "single":
        yield "mig.strategy", "mixed"
    if cluster.mig_layouts:
        yield "migManager.config", {"create": True, "name": MIG_CONFIG, "default": "all-disabled"}
        yield "migManager.config.data", {"config.yaml": mig_config(cluster)}


def uses_cdi(inventory: Inventory, cluster: Cluster) -> bool:
    """Before v25.10, the plugin passes GPUs by environment whenever CDI is on.

    So there CDI is off where nodes refuse such requests, unless the inventory asks for it.
    """
    nodes_refuse = any(node.toolkit.refuse_env_requests for node in inventory.serving)
    if nodes_refuse and cluster.chart < operator.CDI_BY_DEFAULT:
        stated = cluster.operator.values.get("cdi")
        is_asked_for = cluster.operator.cdi or dig(stated, "enabled") or dig(stated, "default")
        return cluster.cdi and bool(is_asked_for)
    return cluster.cdi


def runtimes_of_toolkit(inventory: Inventory, cluster: Cluster) -> set[str]:
    """The kinds of runtime that the Operator's toolkit is to configure, where they are stated."""
    # The NRI plugin needs no change to the runtime's configuration.
    if cluster.uses_dra or dig(cluster.operator.values, "cdi", "nriPluginEnabled"):
        return set()
    kinds = {node.runtime.kind for node in inventory.serving if node.toolkit.owner == "operator"}
    return {str(kind) for kind in kinds} - {"auto", "none"}


def _bundled_containerd(inventory: Inventory, cluster: Cluster) -> Pairs:
    kinds = runtimes_of_toolkit(inventory, cluster)
    if len(kinds) != 1 or not kinds <= operator.BUNDLED_CONTAINERD.keys():
        return
    stated = {path[-1] for path, _ in leaves(cluster.operator.values.get("toolkit") or {}) if path}
    config, socket = operator.BUNDLED_CONTAINERD[kinds.pop()]
    if not stated & {"CONTAINERD_CONFIG", "RUNTIME_CONFIG"}:
        yield "toolkit.env", _variable("CONTAINERD_CONFIG", config)
    if "CONTAINERD_SOCKET" not in stated:
        yield "toolkit.env", _variable("CONTAINERD_SOCKET", socket)


def mig_config(cluster: Cluster) -> str:
    """mig-manager's file. It replaces the stock one, so it needs new nodes' all-disabled too."""
    layouts: Document = {"all-disabled": [{"devices": "all", "mig-enabled": False}]}
    for name, entries in cluster.mig_layouts.items():
        layouts[name] = [
            e.model_dump(mode="json", by_alias=True, exclude_none=True) for e in entries
        ]
    return yaml.safe_dump({"version": "v1", "mig-configs": layouts})


def sections_with_images(cluster: Cluster, values: Document) -> list[str]:
    """The dotted paths of the chart's sections whose images run with these values."""

    def is_enabled(name: str) -> bool:
        return dig(values, name, "enabled") is not False

    sections = ["operator", "validator"]
    if cluster.chart < (26, 3) and not cluster.uses_dra:
        sections.append("operator.initContainer")
    if is_enabled("driver"):
        sections += ["driver", "driver.manager"]
        sections += [name for name in nvidia_drivers.SIDECARS if dig(values, name, "enabled")]
    if cluster.uses_dra:
        operands = ["draDriver", "dcgmExporter"]
    else:
        operands = ["toolkit", "devicePlugin", "gfd", "migManager", "dcgmExporter"]
    sections += [name for name in operands if is_enabled(name)]
    if cluster.sandbox == "edera":
        sections.append("sandboxDevicePlugin")
    if is_enabled("nfd"):
        sections.append(NFD_IMAGE)
    return sections


def image_of(section: str, cluster: Cluster) -> str:
    is_old = section == "validator" and cluster.chart < operator.CDI_BY_DEFAULT
    return operator.OLD_VALIDATOR if is_old else operator.IMAGES[section]


def mirrored(image: str, registry: str | None) -> str:
    """The image's name in a mirror, where it keeps its path."""
    return f"{registry}/{image.partition('/')[2]}" if registry else image


def _registry(cluster: Cluster, sections: list[str]) -> Pairs:
    registry = cluster.operator.registry
    secrets = list(cluster.operator.pull_secrets)
    for section in sections:
        is_subchart = section == NFD_IMAGE
        has_own_repository = dig(cluster.operator.values, section, "repository")
        if section in nvidia_drivers.SIDECARS and has_own_repository:
            continue
        if registry:
            image = mirrored(image_of(section, cluster), registry)
            yield f"{section}.repository", image if is_subchart else posixpath.dirname(image)
        if secrets and is_subchart:
            yield "node-feature-discovery.imagePullSecrets", [{"name": name} for name in secrets]
        elif secrets and "." not in section:
            yield f"{section}.imagePullSecrets", secrets
