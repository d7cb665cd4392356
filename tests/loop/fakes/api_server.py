"""As much of Kubernetes as a drain uses, in the place of kubectl."""

import copy
import json
import threading

from provisioner.cluster.client.errors import ClusterError, Reason
from provisioner.cluster.client.failures import error_from
from provisioner.cluster.client.tools import Tools


def refusal(code, message, **status):
    """The error for this answer of the API server, as kubectl logs it."""
    logged = json.dumps({"code": code, "message": message, **status}, indent=2)
    line = f"I1226 12:00:00.0 1 helpers.go:246] server response object: [{logged}]"
    return error_from("kubectl", 1, f"{line}\nError from server: {message}")


def _refusal_by_budget():
    cause = {"reason": "DisruptionBudget", "message": "It needs 1 healthy pods"}
    return refusal(429, "Cannot evict pod", reason="TooManyRequests", details={"causes": [cause]})


class FakeApiServer(Tools):
    """Each machine is a Node whose kubelet reports at once, unless it is in `silent`."""

    def __init__(self, machines, history):
        self.cluster = None  # the inventory's, once there is one
        self.nodes = {}
        self.pods = []
        self.protected = set()  # pods that a disruption budget does not let go
        self.admit = lambda pod, is_dry_run: None  # is given each eviction first, and may raise
        self.daemon_sets = []
        self.slices = []
        self.silent = set()  # Nodes whose status no longer changes
        self.is_reachable = True
        self.on_request = lambda: None  # is called before each request is served
        self._machines, self._history = machines, history
        self._evicting = threading.Lock()
        for name in machines:
            self.join(name)

    def join(self, name):
        self.nodes[name] = {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "resourceVersion": "1", "labels": {}, "annotations": {}},
            "spec": {},
            "status": {"conditions": [{"type": "Ready", "status": "True"}]},
        }

    def make_control_plane(self, name):
        self.nodes[name]["metadata"]["labels"]["node-role.kubernetes.io/control-plane"] = ""

    def make_not_ready(self, name):
        self.nodes[name]["status"]["conditions"] = [{"type": "Ready", "status": "False"}]

    def start_pod(self, node, name, owner="ReplicaSet", **spec):
        """Its process uses the node's GPUs, whether or not its `containers` ask for any."""
        metadata = {"name": name, "namespace": "default", "uid": name}
        if owner:
            metadata["ownerReferences"] = [{"kind": owner, "controller": True}]
        spec = {"nodeName": node, "containers": [{}], **spec}
        self.pods.append({"metadata": metadata, "spec": spec})
        self._machines[node].jobs.append(name)

    @property
    def cordoned(self):
        return {name for name, item in self.nodes.items() if item["spec"].get("unschedulable")}

    def get(self, path):
        self._connect()
        if path == "/api/v1/nodes":
            return {"items": [self._reported(name) for name in self.nodes]}
        if path.startswith("/api/v1/pods?"):
            node = path.rpartition("%3D")[2]
            return {"items": [pod for pod in self.pods if node in ("", pod["spec"]["nodeName"])]}
        if path.startswith("/api/v1/nodes/"):
            return self._reported(path.removeprefix("/api/v1/nodes/"))
        if path.startswith("/apis/resource.k8s.io/v1/resourceslices"):
            return {"items": self.slices_on(path.partition("spec.nodeName%3D")[2])}
        return {"items": self.daemon_sets} if path == "/apis/apps/v1/daemonsets" else None

    def slices_on(self, node):
        return [each for each in self.slices if node in ("", each["spec"].get("nodeName"))]

    def replace(self, item):
        self._connect()
        name = item["metadata"]["name"]
        version = self.nodes[name]["metadata"]["resourceVersion"]
        if item["metadata"]["resourceVersion"] != version:
            raise refusal(409, "the object has been modified", reason="Conflict")
        item["metadata"]["resourceVersion"] = str(int(version) + 1)
        if bool(item["spec"].get("unschedulable")) != (name in self.cordoned):
            self._history.record(name, "uncordon" if name in self.cordoned else "cordon")
        self.nodes[name] = item

    def post(self, path, body, seconds=None):
        """An eviction."""
        self._connect()
        name, is_dry_run = body["metadata"]["name"], "dryRun" in body["deleteOptions"]
        with self._evicting:
            self.admit(name, is_dry_run)
            if name in self.protected:
                raise _refusal_by_budget()
            if not is_dry_run:
                self.end_pod(name, "evict")

    def end_pod(self, name, event):
        [pod] = [pod for pod in self.pods if pod["metadata"]["name"] == name]
        node = pod["spec"]["nodeName"]
        self._history.record(node, event)
        self.pods.remove(pod)
        self._machines[node].jobs.remove(name)

    def _connect(self):
        self.on_request()
        if not self.is_reachable:
            raise ClusterError("the API server cannot be reached", Reason.UNREACHABLE)

    def _reported(self, name):
        item, machine = self.nodes[name], self._machines.get(name)
        if machine and name not in self.silent:
            item["status"]["nodeInfo"] = {"bootID": machine.boot_id}
            item["status"]["allocatable"] = {"nvidia.com/gpu": str(machine.gpus)}
        return copy.deepcopy(item)
