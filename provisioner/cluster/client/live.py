"""The cluster as it is. Each part is read once, when it is first needed."""

from collections import defaultdict
from functools import cached_property
from typing import Any

from provisioner.cluster.client import gpus
from provisioner.cluster.client.fields import labels_of, name_of
from provisioner.cluster.client.helm import Release, list_releases
from provisioner.cluster.client.record import entries_of, record_path
from provisioner.cluster.client.tools import Tools
from provisioner.cluster.merge import Document, dig


class Live:
    """A snapshot. To see later changes, make a new one or use `tools` directly."""

    def __init__(self, tools: Tools, for_node: str | None = None) -> None:
        """With `for_node`, it reads no other Node's ResourceSlices."""
        self.tools = tools
        self._for_node = for_node
        self.namespace = tools.cluster.namespace
        self._cache: dict[str, Any] = {}

    def get(self, path: str) -> Any:
        if path not in self._cache:
            self._cache[path] = self.tools.get(path)
        return self._cache[path]

    def items(self, path: str) -> list[Document]:
        return list((self.get(path) or {}).get("items") or ())

    def by_name(self, path: str) -> dict[str, Document]:
        return {item["metadata"]["name"]: item for item in self.items(path)}

    @property
    def version(self) -> str:
        return str(dig(self.get("/version"), "gitVersion") or "").lstrip("v")

    @cached_property
    def nodes(self) -> dict[str, Document]:
        return self.by_name("/api/v1/nodes")

    @property
    def daemon_sets(self) -> dict[str, Document]:
        return self.by_name(f"/apis/apps/v1/namespaces/{self.namespace}/daemonsets")

    @property
    def operands(self) -> list[Document]:
        """The pods in the Operator's namespace."""
        return self.items(f"/api/v1/namespaces/{self.namespace}/pods")

    def operand(self, app: str, node: str) -> Document | None:
        """The pod with this `app` label on this Node, unless it is being deleted."""
        return self._operands_by_app_and_node.get((app, node))

    @cached_property
    def _operands_by_app_and_node(self) -> dict[tuple[str | None, str], Document]:
        staying = [pod for pod in self.operands if not pod["metadata"].get("deletionTimestamp")]
        return {(labels_of(pod).get("app"), pod["spec"].get("nodeName")): pod for pod in staying}

    @cached_property
    def gpu_pods(self) -> dict[str, list[Document]]:
        """The pods that have GPUs, by the name of their Node."""
        found = defaultdict(list)
        # "%3D" is "=". This selects the pods that have a Node and have not ended.
        running = "status.phase!%3DSucceeded,status.phase!%3DFailed,spec.nodeName!%3D"
        for pod in self.items(f"/api/v1/pods?fieldSelector={running}"):
            has_claims = pod["spec"].get("resourceClaims")
            holds_claim = has_claims and gpus.holds_gpu_claim(pod, self._claims)
            if holds_claim or gpus.asks_for_gpus(pod, self.is_sandboxed):
                found[pod["spec"]["nodeName"]].append(pod)
        return dict(found)

    @cached_property
    def _claims(self) -> dict[str, Document]:
        return {name_of(claim): claim for claim in self.dra("resourceclaims") or ()}

    @cached_property
    def is_sandboxed(self) -> bool:
        """Whether a device plugin hands GPUs to virtual machines, under their products' names."""
        if self.tools.cluster.sandbox != "none":
            return True
        specs = [policy.get("spec") for policy in self.cluster_policies]
        return any(dig(spec, "sandboxWorkloads", "enabled") for spec in specs)

    def advertised(self, item: Document | None) -> dict[str, int]:
        """The GPU resources that device plugins offer on a Node, with their counts."""
        return gpus.advertised(item, self.is_sandboxed)

    def dra_devices(self, node: str) -> list[Document]:
        """The attributes of each device that NVIDIA's DRA driver lists for a Node."""
        return list(gpus.dra_devices(self._slices_by_node.get(node, ())))

    @cached_property
    def _slices_by_node(self) -> dict[str | None, list[Document]]:
        found = defaultdict(list)
        for item in self.dra("resourceslices") or ():
            found[item["spec"].get("nodeName")].append(item)
        return found

    def offered(self, item: Document) -> dict[str, int]:
        """All the GPUs that a Node offers to pods, through device plugins or through DRA."""
        devices = self.dra_devices(item["metadata"]["name"])
        return self.advertised(item) | gpus.count_by_type(devices)

    @property
    def serves_gpus(self) -> bool:
        """Whether anything, ours or not, offers a GPU to pods."""
        return any(map(self.offered, self.nodes.values()))

    @property
    def cluster_policies(self) -> list[Document]:
        return self.items("/apis/nvidia.com/v1/clusterpolicies")

    @property
    def gpu_clusters(self) -> list[Document]:
        return self.items("/apis/nvidia.com/v1alpha1/gpuclusters")

    @property
    def kubevirt(self) -> Document | None:
        return next(iter(self.items("/apis/kubevirt.io/v1/kubevirts")), None)

    def dra(self, plural: str) -> list[Document] | None:
        """These objects, from the newest DRA API that is served. None if none is served."""
        query = ""
        if self._for_node and plural == "resourceslices":
            query = f"?fieldSelector=spec.nodeName%3D{self._for_node}"
        for version in ("v1", "v1beta2", "v1beta1"):
            path = f"/apis/resource.k8s.io/{version}/{plural}{query}"
            if self.get(path) is not None:
                return self.items(path)
        return None

    @property
    def operator(self) -> Document | None:
        """The Operator's own Deployment."""
        deployments = self.by_name(f"/apis/apps/v1/namespaces/{self.namespace}/deployments")
        return deployments.get("gpu-operator")

    def spec_schema(self, definition: str) -> Document | None:
        """The schema of `spec` in the CRD of this name, or None if there is no such CRD."""
        found = self.get(f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{definition}")
        if not found:
            return None
        stored = next(version for version in found["spec"]["versions"] if version["storage"])
        return dict(dig(stored, "schema", "openAPIV3Schema", "properties", "spec") or {})

    @cached_property
    def releases(self) -> list[Release]:
        return list_releases(self.tools)

    @cached_property
    def record(self) -> Document:
        """The shape of what this tool has set, by object, release and node."""
        return entries_of(self.get(record_path(self.namespace)))
