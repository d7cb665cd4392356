"""Take a Node out of service and put it back. Only our own cordon is ever lifted."""

import json
import time
from collections.abc import Callable

from provisioner.cluster.checks import mig
from provisioner.cluster.client.errors import ClusterError, Reason
from provisioner.cluster.client.fields import advertised, is_ready, labels_of, name_of
from provisioner.cluster.client.tools import Tools
from provisioner.cluster.merge import Document, dig
from provisioner.cluster.steps import poll
from provisioner.inventory.rollout import Drain
from provisioner.model.values import seconds

CORDON = "provisioner/cordon"
_ROLES = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")


class Blocked(Exception):
    """The node cannot be drained now."""


def is_control_plane(item: Document) -> bool:
    return any(role in labels_of(item) for role in _ROLES)


def is_cordoned_by_us(item: Document) -> bool:
    """The note alone would outlast someone's uncordon, and then claim their next cordon."""
    managers = dig(item, "metadata", "managedFields") or ()
    owners = [
        m["manager"]
        for m in managers
        if dig(m, "fieldsV1", "f:spec", "f:unschedulable") is not None
    ]
    return bool(_note(item) and item["spec"].get("unschedulable")) and owners in (
        [],
        ["provisioner"],
    )


def _note(item: Document) -> Document:
    try:
        return dict(json.loads(dig(item, "metadata", "annotations", CORDON) or "{}"))
    except (ValueError, TypeError):
        return {}


class Member:
    """One Node. `tick` is called while waiting, and may raise to end the wait."""

    def __init__(self, tools: Tools, name: str, tick: Callable[[], None]) -> None:
        self._tools, self._name, self._tick = tools, name, tick
        self._path = f"/api/v1/nodes/{name}"

    def read(self) -> Document | None:
        item: Document | None = self._tools.get(self._path)
        return item

    def drain(self, settings: Drain, owner: str) -> None:
        """No pod is evicted until each one could be."""
        deadline = time.monotonic() + seconds(settings.timeout)
        if labels_of(self.read()).get(mig.STATE) in ("pending", "rebooting"):
            raise Blocked("mig-manager is changing its layout")
        self._evict(settings, deadline, for_real=False)
        self._tools.edit(self._path, lambda item: _cordoned(item, owner))
        self._evict(settings, deadline, for_real=True)

    def _pods(self, settings: Drain) -> list[Document]:
        pods = []
        for pod in self._tools.items(f"/api/v1/pods?fieldSelector=spec.nodeName%3D{self._name}"):
            metadata = pod["metadata"]
            owners = [o["kind"] for o in metadata.get("ownerReferences", ()) if o.get("controller")]
            is_mirror = "kubernetes.io/config.mirror" in metadata.get("annotations", {})
            if (
                is_mirror
                or "DaemonSet" in owners
                or dig(pod, "status", "phase") in ("Succeeded", "Failed")
            ):
                continue
            if not owners and not settings.force:
                raise Blocked(f"nothing would start {name_of(pod)} again: set rollout.drain.force")
            if not settings.delete_emptydir and any(
                "emptyDir" in v for v in pod["spec"].get("volumes", ())
            ):
                raise Blocked(
                    f"{name_of(pod)} would lose local data: set rollout.drain.delete_emptydir"
                )
            pods.append(pod)
        return pods

    def _evict(self, settings: Drain, deadline: float, for_real: bool) -> None:
        refused = ""
        while pods := self._pods(settings):
            staying = [pod for pod in pods if not pod["metadata"].get("deletionTimestamp")]
            refusals = (self._ask(pod, deadline, for_real) for pod in staying)
            refused = next(filter(None, list(refusals) if for_real else refusals), "")
            if not (for_real or refused):
                return
            if time.monotonic() > deadline:
                late = ", ".join(map(name_of, pods[:5]))
                raise Blocked(f"{refused or late + ' did not end'} within rollout.drain.timeout")
            self._tick()
            time.sleep(1 if refused or not staying else 0)

    def _ask(self, pod: Document, deadline: float, for_real: bool) -> str:
        own = {name: pod["metadata"][name] for name in ("name", "namespace")}
        options: Document = {"preconditions": {"uid": pod["metadata"]["uid"]}}
        options |= {} if for_real else {"dryRun": ["All"]}
        body = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": own,
            "deleteOptions": options,
        }
        path = "/api/v1/namespaces/{namespace}/pods/{name}/eviction".format(**own)
        try:
            # Told to come back later, kubectl goes on trying for minutes.
            self._tools.post(path, body, min(max(deadline - time.monotonic(), 5), 15))
        except ClusterError as error:
            if error.reason in (Reason.TOO_MANY_REQUESTS, Reason.INTERNAL_ERROR, Reason.TIMEOUT):
                return f"a disruption budget did not let {name_of(pod)} go"
            if error.reason not in (Reason.NOT_FOUND, Reason.CONFLICT):
                raise
        return ""

    def await_service(self, before: Document, boot_id: str, limit: float) -> str:
        """What is still wrong at the end. `before` is from `standing`."""
        faults = [""]

        def is_back() -> bool:
            self._tick()
            item = self.read() or {}
            faults[0] = _fault(item, before, boot_id)
            return not faults[0]

        poll(is_back, limit)
        return faults[0]

    def uncordon(self) -> None:
        def change(item: Document | None) -> Document | None:
            if item and _note(item):
                if is_cordoned_by_us(item):
                    del item["spec"]["unschedulable"]
                del item["metadata"]["annotations"][CORDON]
            return item

        self._tools.edit(self._path, change)


def standing(item: Document, boot_id: str) -> Document:
    """What the Node must show again before it counts as back."""
    # Where the kubelet is seen to report the boot id, an old one gives a stale status away.
    tells_boot = dig(item, "status", "nodeInfo", "bootID") == boot_id
    return {"ready": is_ready(item), "gpus": advertised(item), "tells_boot": tells_boot}


def _cordoned(item: Document | None, owner: str) -> Document | None:
    if item and not item["spec"].get("unschedulable"):
        item["spec"]["unschedulable"] = True
        note = json.dumps({"version": 1, "owner": owner})
        item["metadata"].setdefault("annotations", {})[CORDON] = note
    return item


def _fault(item: Document, before: Document, boot_id: str) -> str:
    if before.get("tells_boot") and dig(item, "status", "nodeInfo", "bootID") != boot_id:
        return "the kubelet has not reported since the reboot"
    if before.get("ready") and not is_ready(item):
        return "the Node is not Ready"
    if labels_of(item).get(mig.STATE) in ("pending", "rebooting"):
        return "mig-manager has not restored the layout"
    now = advertised(item)
    short = [
        f"{now.get(n, 0)} of {count} {n}"
        for n, count in before.get("gpus", {}).items()
        if now.get(n, 0) < count
    ]
    return f"the Node advertises {', '.join(short)}" if short else ""
