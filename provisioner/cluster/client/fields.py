"""Read the fields of Nodes, pods and DaemonSets, as the API server gives them."""

from provisioner.cluster.merge import Document, dig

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
