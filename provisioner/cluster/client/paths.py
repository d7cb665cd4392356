"""Where the API server keeps an object."""

from provisioner.cluster.merge import Document

_IRREGULAR_PLURALS = {"ClusterPolicy": "clusterpolicies", "RuntimeClass": "runtimeclasses"}


def collection_of(item: Document) -> str:
    """The API path of the collection that holds an object."""
    api_version = item["apiVersion"]
    # Only the core API has a version without a group.
    path = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
    if namespace := item["metadata"].get("namespace"):
        path += f"/namespaces/{namespace}"
    plural = _IRREGULAR_PLURALS.get(item["kind"], item["kind"].lower() + "s")
    return f"{path}/{plural}"


def path_of(item: Document) -> str:
    return f"{collection_of(item)}/{item['metadata']['name']}"


def node_path(name: str) -> str:
    return f"/api/v1/nodes/{name}"


def pod_path(pod: Document) -> str:
    """For a pod from a list, whose items do not carry their kind."""
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"
