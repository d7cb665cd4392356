"""The cluster as it is. Each part is read once, when it is first needed."""

from collections import defaultdict
from functools import cached_property
from typing import Any

from provisioner.cluster.client.fields import advertised, labels_of, uses_gpus
from provisioner.cluster.client.record import entries_of, record_path
from provisioner.cluster.client.tools import Tools
from provisioner.cluster.merge import Document, dig


class Live:
    """A snapshot. To see later changes, make a new one or use `tools` directly."""

    def __init__(self, tools: Tools) -> None:
        self.tools = tools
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
        for pod in filter(uses_gpus, self.items(f"/api/v1/pods?fieldSelector={running}")):
            found[pod["spec"]["nodeName"]].append(pod)
        return dict(found)

    @property
    def serves_gpus(self) -> bool:
        """Whether anything, ours or not, offers a GPU to pods."""
        if any(map(advertised, self.nodes.values())):
            return True
        slices = self.dra("resourceslices") or ()
        return any(item["spec"]["driver"] == "gpu.nvidia.com" for item in slices)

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
        for version in ("v1", "v1beta2", "v1beta1"):
            path = f"/apis/resource.k8s.io/{version}/{plural}"
            if self.get(path) is not None:
                return self.items(path)
        return None

    @cached_property
    def releases(self) -> list[Document]:
        options = ("--all-namespaces", "--deployed", "--failed", "--pending", "--max=10000")
        return list(self.tools.helm_json("list", *options))

    def values(self, release: Document) -> Document:
        """The values that were given to a Helm release, without the chart's defaults."""
        name, namespace = release["name"], release["namespace"]
        key = f"values of {namespace}/{name}"
        if key not in self._cache:
            self._cache[key] = self.tools.helm_json(
                "get", "values", name, f"--namespace={namespace}"
            )
        return self._cache[key] or {}

    @cached_property
    def record(self) -> Document:
        """The shape of what this tool has set, by object, release and node."""
        return entries_of(self.get(record_path(self.namespace)))
