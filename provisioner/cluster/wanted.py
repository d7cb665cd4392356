"""What is wanted of this very cluster: the inventory's setup, fitted to what runs there already."""

from functools import cached_property

from provisioner.catalog import operator
from provisioner.cluster.client.drivers import RunningDrivers, has_gpu, system_of, takes_a_driver
from provisioner.cluster.client.fields import labels_of
from provisioner.cluster.client.helm import Release
from provisioner.cluster.client.live import Live
from provisioner.cluster.desired import arrangement, drivers, manifests, values
from provisioner.cluster.desired.labels import node_labels
from provisioner.cluster.merge import Document, dig, merged
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.inventory.model import Inventory
from provisioner.packaging.versions import numbers

OPERATOR_CHART = "gpu-operator"
# The labels and annotations that these tools put on what they deploy.
_MARKS_OF_GITOPS = {
    "argocd.argoproj.io/tracking-id": "Argo CD",
    "argocd.argoproj.io/instance": "Argo CD",
    "helm.toolkit.fluxcd.io/name": "Flux",
    "kustomize.toolkit.fluxcd.io/name": "Flux",
}


def release_key(chart: str) -> str:
    """In the record."""
    return f"release/{chart}"


class Wanted:
    def __init__(
        self, inventory: Inventory, cluster: Cluster, live: Live, running: RunningDrivers
    ) -> None:
        self._inventory = inventory
        self._cluster = cluster
        self._live = live
        self._running = running

    @cached_property
    def release(self) -> Release | None:
        """The Operator's, if it is installed in the inventory's namespace."""
        if self._cluster.platform == "openshift":
            return None
        in_namespace = [r for r in self._live.releases if r.namespace == self._cluster.namespace]
        return next((release for release in in_namespace if release.is_of(OPERATOR_CHART)), None)

    @cached_property
    def deployed_by(self) -> str | None:
        """The tool that deploys the Operator, if one does. We then only compare, and report."""
        if self._cluster.platform == "openshift":
            return None
        live = self._live
        policies = [*live.cluster_policies, *live.gpu_clusters]
        for item in (*policies, live.operator):
            marks = labels_of(item) | (dig(item, "metadata", "annotations") or {})
            for mark, tool in _MARKS_OF_GITOPS.items():
                if mark in marks:
                    return tool
        # Helm leaves a GPUCluster behind when it uninstalls, and takes it back when it installs.
        is_without_helm = any(
            not dig(item, "metadata", "annotations", "meta.helm.sh/release-name")
            for item in (*policies, live.operator)
            if item
        )
        if is_without_helm and not any(each.is_of(OPERATOR_CHART) for each in live.releases):
            return "another tool"
        return None

    @cached_property
    def _others_values(self) -> Document:
        """Those that someone else has given the release, for every pool to have."""
        if self.deployed_by or not self.release:
            return {}
        earlier = self._live.record.get(release_key(OPERATOR_CHART))
        return dict(merged(self.release.values, {}, earlier))

    @cached_property
    def systems(self) -> set[str]:
        """The OS of each GPU node, served or not, as far as it matters to the driver's image."""
        # Until the Operator has labelled them, any of the inventory's nodes may have a GPU.
        listed = (
            self._inventory.serving
            if self._live.cluster_policies
            else self._inventory.nodes.values()
        )
        names = {node.node_name for node in listed}
        items = [item for name, item in self._live.nodes.items() if name in names or has_gpu(item)]
        told = [system for item in items if (system := system_of(item))]
        if len(told) == len(items):
            chart = self._cluster.operator.version or ""
            return {operator.driver_suffix(system, chart) or system for system in told}
        images = {dig(item, "status", "nodeInfo", "osImage") for item in items} - {None, ""}
        # "Ubuntu 24.04.1 LTS" and "Ubuntu 24.04.3 LTS" take the same driver image.
        return {f"{name.split()[0]} {'.'.join(map(str, numbers(name)[:2]))}" for name in images}

    @cached_property
    def unlisted_gpu_nodes(self) -> list[str]:
        """Those that the Operator would give a driver, and that the inventory does not have."""
        listed = {node.node_name for node in self._inventory.nodes.values()}
        items = self._live.nodes.items()
        return [
            n for n, item in items if n not in listed and has_gpu(item) and takes_a_driver(item)
        ]

    @cached_property
    def shared_values(self) -> Document:
        """The release's values, apart from those that describe one pool."""
        ours = values.for_every_pool(self._inventory, self._cluster)
        return dict(merged(self._others_values, ours))

    @property
    def lets_operator_upgrade(self) -> bool:
        """Whether the Operator is to replace driver pods that are out of date."""
        if self._cluster.platform == "openshift":
            return True
        is_turned_off = dig(self.shared_values, "driver", "upgradePolicy", "autoUpgrade") is False
        return not (is_turned_off or dig(self.shared_values, "sandboxWorkloads", "enabled"))

    @cached_property
    def arrangement(self) -> arrangement.Arrangement:
        inventory, cluster = self._inventory, self._cluster
        if not drivers.pools(inventory) or self.deployed_by:
            # GitOps deploys what `cluster render` writes.
            return arrangement.from_inventory(inventory, cluster)
        shared = self.shared_values.get("driver") or {}
        systems_differ = len(self.systems) > 1
        return arrangement.from_cluster(inventory, cluster, self._running, systems_differ, shared)

    @cached_property
    def values(self) -> Document:
        return values.for_operator(self._inventory, self._cluster, self.arrangement)

    @cached_property
    def objects(self) -> list[Document]:
        others = self._others_values if self.arrangement.named else {}
        return list(manifests.objects(self._inventory, self._cluster, self.arrangement, others))

    @cached_property
    def labels(self) -> dict[str, dict[str, str]]:
        return node_labels(self._inventory, self._cluster, self.arrangement)
