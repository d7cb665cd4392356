"""Where the API server keeps an object."""

from provisioner.cluster.merge import Document

_PLURALS = {"ClusterPolicy": "clusterpolicies", "RuntimeClass": "runtimeclasses"}


def folder_of(item: Document) -> str:
    """The API path of the collection that holds an object."""
    api, namespace = item["apiVersion"], item["metadata"].get("namespace")
    plural = _PLURALS.get(item["kind"], item["kind"].lower() + "s")
    within = f"/namespaces/{namespace}" if namespace else ""
    return f"/{'apis' if '/' in api else 'api'}/{api}{within}/{plural}"


def path_of(item: Document) -> str:
    return f"{folder_of(item)}/{item['metadata']['name']}"
