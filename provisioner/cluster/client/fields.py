"""Read the fields of Nodes, pods and DaemonSets, as the API server gives them."""

from provisioner.cluster.merge import Document, dig

_GPU_RESOURCES = ("nvidia.com/", "kamiwaza.ai/vram-")


def name_of(item: Document) -> str:
    """NAMESPACE/NAME, or only NAME for an object that is in no namespace."""
    name: str = item["metadata"]["name"]
    namespace = item["metadata"].get("namespace")
    return f"{namespace}/{name}" if namespace else name


def labels_of(item: Document | None) -> dict[str, str]:
    return dig(item, "metadata", "labels") or {}


def conditions_of(item: Document | None) -> list[Document]:
    return dig(item, "status", "conditions") or []


def is_ready(item: Document | None, condition: str = "Ready") -> bool:
    return any(c["type"] == condition and c["status"] == "True" for c in conditions_of(item))


def is_available(node: Document) -> bool:
    """Whether the Node is ready and not cordoned."""
    return is_ready(node) and not node["spec"].get("unschedulable")


def has_ended(pod: Document | None) -> bool:
    return dig(pod, "status", "phase") in ("Succeeded", "Failed")


def advertised(node: Document | None) -> dict[str, int]:
    """The GPU resources that the Node offers to pods, each with its count above zero."""
    counts = {}
    for name, quantity in (dig(node, "status", "allocatable") or {}).items():
        if name.startswith(_GPU_RESOURCES):
            # The API server writes 1000 as "1k".
            counts[name] = int(quantity.replace("k", "000"))
    return {name: count for name, count in counts.items() if count}


def environment_variable(workload: Document | None, name: str) -> str | None:
    """Its value in a pod, or in a DaemonSet's pods."""
    spec = dig(workload, "spec", "template", "spec") or dig(workload, "spec") or {}
    for container in spec.get("containers", ()):
        for entry in container.get("env", ()):
            if entry["name"] == name:
                value: str | None = entry.get("value")
                return value
    return None


def uses_gpus(pod: Document) -> bool:
    """Whether the pod has or waits for a GPU. Any DRA claim is taken to be for one."""
    if has_ended(pod):
        return False
    if pod["spec"].get("resourceClaims"):
        return True
    return any(
        resource.startswith(_GPU_RESOURCES)
        for container in pod["spec"]["containers"]
        for resource in dig(container, "resources", "limits") or ()
    )
