"""The cluster as it is. Each part is read once, when it is first needed."""

import json
from collections import defaultdict
from functools import cached_property
from typing import Any

from provisioner.cluster import manifests
from provisioner.cluster.merge import Document, dig
from provisioner.cluster.tools import ClusterError, Tools, path_of

RECORD, RECORD_VERSION = "provisioner-applied", 1
_GPU_RESOURCES = ("nvidia.com/", "kamiwaza.ai/vram-")


def name_of(item: Document) -> str:
    return "/".join(filter(None, [item["metadata"].get("namespace"), item["metadata"]["name"]]))


def labels_of(item: Document | None) -> dict[str, str]:
    return dig(item, "metadata", "labels") or {}


def is_ready(item: Document | None, condition: str = "Ready") -> bool:
    conditions = dig(item, "status", "conditions") or ()
    return any(c["type"] == condition and c["status"] == "True" for c in conditions)


def is_available(node: Document) -> bool:
    return is_ready(node) and not node["spec"].get("unschedulable")


def advertised(node: Document | None) -> dict[str, int]:
    """The GPU resources of which the node has any."""
    counts = (dig(node, "status", "allocatable") or {}).items()
    ours = {k: int(v.replace("k", "000")) for k, v in counts if k.startswith(_GPU_RESOURCES)}
    return {name: count for name, count in ours.items() if count}


def variable(workload: Document | None, name: str) -> str | None:
    """From the environment of a pod, or of a DaemonSet's pods."""
    spec = dig(workload, "spec", "template", "spec") or dig(workload, "spec") or {}
    entries = [entry for c in spec.get("containers", ()) for entry in c.get("env", ())]
    return next((entry.get("value") for entry in entries if entry["name"] == name), None)


def uses_gpus(pod: Document) -> bool:
    spec = pod["spec"]
    limits = [name for c in spec["containers"] for name in dig(c, "resources", "limits") or ()]
    wants = spec.get("resourceClaims") or any(name.startswith(_GPU_RESOURCES) for name in limits)
    return bool(wants) and dig(pod, "status", "phase") not in ("Succeeded", "Failed")


class Live:
    def __init__(self, tools: Tools) -> None:
        self.tools, self.namespace = tools, tools.cluster.namespace
        self._read: dict[str, Any] = {}

    def get(self, path: str) -> Any:
        if path not in self._read:
            self._read[path] = self.tools.get(path)
        return self._read[path]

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
        return self.items(f"/api/v1/namespaces/{self.namespace}/pods")

    def operand(self, app: str, node: str) -> Document | None:
        return self._operands.get((app, node))

    @cached_property
    def _operands(self) -> dict[tuple[str | None, str], Document]:
        staying = [pod for pod in self.operands if not pod["metadata"].get("deletionTimestamp")]
        return {(labels_of(pod).get("app"), pod["spec"].get("nodeName")): pod for pod in staying}

    @cached_property
    def gpu_pods(self) -> dict[str, list[Document]]:
        """By node."""
        found = defaultdict(list)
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
        """None if the cluster does not serve DRA."""
        for version in ("v1", "v1beta2", "v1beta1"):
            if self.get(path := f"/apis/resource.k8s.io/{version}/{plural}") is not None:
                return self.items(path)
        return None

    @cached_property
    def releases(self) -> list[Document]:
        options = ("--all-namespaces", "--deployed", "--failed", "--pending", "--max=10000")
        return list(json.loads(self.tools.helm("list", *options, "--output=json")))

    def values(self, release: Document) -> Document:
        where = (release["name"], f"--namespace={release['namespace']}")
        if (key := " ".join(where)) not in self._read:
            self._read[key] = json.loads(self.tools.helm("get", "values", *where, "--output=json"))
        return self._read[key] or {}

    @cached_property
    def record(self) -> Document:
        """The shape of what this tool has set, by object, release and node."""
        return _entries(self.get(path_of(manifests.new("ConfigMap", RECORD, self.namespace))))


def _entries(stored: Document | None) -> Document:
    if not stored:
        return {}
    try:
        document = json.loads(stored["data"]["record.json"])
        if document["version"] > RECORD_VERSION:
            raise ClusterError(
                f"the ConfigMap {RECORD} is from a newer release: upgrade provisioner"
            )
        return dict(document["entries"])
    except (LookupError, TypeError, ValueError):
        raise ClusterError(f"the ConfigMap {RECORD} is damaged: restore or delete it") from None


def remember(tools: Tools, entries: Document) -> None:
    """An empty entry is forgotten."""
    blank = manifests.new("ConfigMap", RECORD, tools.cluster.namespace)

    def change(stored: Document | None) -> Document:
        kept = {key: shape for key, shape in (_entries(stored) | entries).items() if shape}
        text = json.dumps({"version": RECORD_VERSION, "entries": kept}, sort_keys=True)
        return (stored or blank) | {"data": {"record.json": text}}

    tools.edit(path_of(blank), change)
