"""The ConfigMap that records which settings in the cluster are ours."""

import json

from provisioner.cluster.client.errors import ClusterError
from provisioner.cluster.client.paths import path_of
from provisioner.cluster.client.tools import Tools
from provisioner.cluster.desired import manifests
from provisioner.cluster.merge import Document

RECORD, RECORD_VERSION = "provisioner-applied", 1


def entries_of(stored: Document | None) -> Document:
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
        kept = {key: shape for key, shape in (entries_of(stored) | entries).items() if shape}
        text = json.dumps({"version": RECORD_VERSION, "entries": kept}, sort_keys=True)
        return (stored or blank) | {"data": {"record.json": text}}

    tools.edit(path_of(blank), change)
