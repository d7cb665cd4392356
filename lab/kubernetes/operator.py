"""Does, in a thread, the little of the Operator's and the kubelets' work that can be seen."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Self

import yaml

from lab.host import LabError
from lab.kubernetes.server import Document, Server

_LAYOUT, _STATE = "nvidia.com/mig.config", "nvidia.com/mig.config.state"
_POLICIES = ("v1/clusterpolicies", "v1alpha1/gpuclusters", "v1alpha1/nvidiadrivers")


class Operator(threading.Thread):
    def __init__(self, server: Server, state: str = "ready", mig_gpus: int = 0) -> None:
        """With `mig_gpus`, every node has that many, and a mig-manager."""
        super().__init__(daemon=True)
        self.server, self.state, self.mig_gpus = server, state, mig_gpus
        self.pod_says: Callable[[Document], str | None] = lambda _: None
        self.most_at_once = 0
        self._layouts: dict[str, Document] = {}  # as each node's manager read them when it started
        self._seen: dict[str, str] = {}
        self._working: dict[str, float] = {}
        self._over = threading.Event()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self.join()

    def run(self) -> None:
        while not self._over.wait(0.3):
            with suppress(LabError):
                self._reconcile()

    def _reconcile(self) -> None:
        server, is_installed = self.server, False
        for folder in (f"/apis/nvidia.com/{kind}" for kind in _POLICIES):
            for item in (server.get(folder) or {}).get("items", ()):
                is_installed = True
                if item.get("status", {}).get("state") != self.state:
                    server.patch(
                        f"{folder}/{item['metadata']['name']}", status={"state": self.state}
                    )
        for node in server.get("/api/v1/nodes")["items"] if is_installed and self.mig_gpus else ():
            self._manage_mig(node["metadata"]["name"], node["metadata"].get("labels", {}))
        for pod in server.get("/api/v1/pods?fieldSelector=status.phase%3DPending")["items"]:
            if (message := self.pod_says(pod)) is not None:
                ended = {"terminated": {"exitCode": 0, "message": message}}
                own = {"name": "test", "state": ended, "image": "", "imageID": "", "ready": False}
                path = "/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"])
                server.patch(path, status={"phase": "Succeeded", "containerStatuses": [own]})

    def _manage_mig(self, node: str, labels: dict[str, str]) -> None:
        """It reads its layouts as it starts, and acts only then and when the label changes."""
        server, path = self.server, f"/api/v1/nodes/{node}"
        if not server.get(f"/api/v1/namespaces/gpu-operator/pods/mig-{node}"):
            stored = server.get("/api/v1/namespaces/gpu-operator/configmaps/custom-mig-config")
            stock = "mig-configs: {all-disabled: []}"
            text = stored["data"]["config.yaml"] if stored else stock
            self._layouts[node], self._seen[node] = yaml.safe_load(text)["mig-configs"], ""
            server.add_pod(f"gpu-operator/mig-{node}", node, labels={"app": "nvidia-mig-manager"})
        layout = labels.get(_LAYOUT, "all-disabled")
        if layout != self._seen[node]:
            self._seen[node], self._working[node] = layout, time.monotonic() + 0.5
            server.patch(path, metadata={"labels": {_STATE: "pending"}})
        elif time.monotonic() > self._working.get(node, float("inf")):
            changing = [name for name in self._working if self._seen[name] != "all-disabled"]
            self.most_at_once = max(self.most_at_once, len(changing))
            del self._working[node]
            entries = self._layouts[node].get(layout)
            if entries is not None:
                self._advertise(path, entries)
            state = "failed" if entries is None else "success"
            server.patch(path, metadata={"labels": {_STATE: state}})

    def _advertise(self, path: str, entries: list[Document]) -> None:
        counts = Counter({"nvidia.com/gpu": self.mig_gpus})
        for entry in filter(lambda entry: entry["mig-enabled"], entries):
            number = self.mig_gpus if entry["devices"] == "all" else len(entry["devices"])
            counts["nvidia.com/gpu"] -= number
            for profile, instances in entry["mig-devices"].items():
                counts[f"nvidia.com/mig-{profile}"] += number * instances
        known = {*self.server.get(path)["status"]["allocatable"], *counts}
        names = [name for name in known if name.startswith("nvidia.com/")]
        self.server.patch(path, status={"allocatable": {name: str(counts[name]) for name in names}})
