"""Evict a Node's pods, by the rules of `kubectl drain`."""

from provisioner.clock import Clock
from provisioner.cluster.client.errors import ClusterError, Reason
from provisioner.cluster.client.fields import name_of
from provisioner.cluster.client.tools import Tools
from provisioner.cluster.merge import Document, dig
from provisioner.inventory.rollout import Drain
from provisioner.model.values import seconds
from provisioner.rollout.schedulers.protocol import Blocked, CurrentTurn

_REFUSED = (Reason.TOO_MANY_REQUESTS, Reason.INTERNAL_ERROR, Reason.TIMEOUT)
_GONE_ALREADY = (Reason.NOT_FOUND, Reason.CONFLICT)


class Eviction:
    """The rehearsal and the eviction share rollout.drain.timeout. Both may raise `Blocked`."""

    def __init__(
        self, tools: Tools, settings: Drain, clock: Clock, node_name: str, turn: CurrentTurn
    ) -> None:
        self._tools = tools
        self._settings = settings
        self._clock = clock
        self._node_name = node_name
        self._turn = turn
        self._deadline = clock.monotonic() + seconds(settings.timeout)

    def rehearse(self) -> None:
        """Wait until the API server would let each pod go."""
        while True:
            pods = [pod for pod in self._pods() if not _is_ending(pod)]
            refused = next((pod for pod in pods if not self._evict(pod, dry_run=True)), None)
            if not refused:
                return
            self._wait(_refusal(refused), pause=1)

    def carry_out(self) -> None:
        """Evict the pods, and wait until they have ended."""
        while pods := self._pods():
            staying = [pod for pod in pods if not _is_ending(pod)]
            refused = [pod for pod in staying if not self._evict(pod, dry_run=False)]
            if refused:
                self._wait(_refusal(refused[0]), pause=1)
            else:
                # Pods that were evicted just now may have ended already.
                names = ", ".join(map(name_of, pods[:5]))
                self._wait(f"{names} did not end", pause=0 if staying else 1)

    def _wait(self, obstacle: str, pause: float) -> None:
        if self._clock.monotonic() > self._deadline:
            raise Blocked(f"{obstacle} within rollout.drain.timeout")
        self._turn.keep_alive()
        self._clock.sleep(pause)

    def _pods(self) -> list[Document]:
        """Those that must leave the Node."""
        path = f"/api/v1/pods?fieldSelector=spec.nodeName%3D{self._node_name}"
        pods = [pod for pod in self._tools.items(path) if not _may_stay(pod)]
        for pod in pods:
            name = name_of(pod)
            if not _controllers(pod) and not self._settings.force:
                raise Blocked(f"nothing would start {name} again: set rollout.drain.force")
            if _has_local_data(pod) and not self._settings.delete_emptydir:
                raise Blocked(f"{name} would lose local data: set rollout.drain.delete_emptydir")
        return pods

    def _evict(self, pod: Document, dry_run: bool) -> bool:
        """Whether the API server lets the pod go."""
        name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
        options: Document = {"preconditions": {"uid": pod["metadata"]["uid"]}}
        if dry_run:
            options["dryRun"] = ["All"]
        body = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": name, "namespace": namespace},
            "deleteOptions": options,
        }
        # Told to come back later, kubectl goes on trying for minutes.
        limit = min(max(self._deadline - self._clock.monotonic(), 5), 15)
        try:
            self._tools.post(f"/api/v1/namespaces/{namespace}/pods/{name}/eviction", body, limit)
        except ClusterError as error:
            if error.reason in _REFUSED:
                return False
            if error.reason not in _GONE_ALREADY:
                raise
        return True


def _refusal(pod: Document) -> str:
    return f"a disruption budget did not let {name_of(pod)} go"


def _controllers(pod: Document) -> list[str]:
    owners = pod["metadata"].get("ownerReferences", ())
    return [owner["kind"] for owner in owners if owner.get("controller")]


def _may_stay(pod: Document) -> bool:
    is_mirror = "kubernetes.io/config.mirror" in pod["metadata"].get("annotations", {})
    has_finished = dig(pod, "status", "phase") in ("Succeeded", "Failed")
    return is_mirror or has_finished or "DaemonSet" in _controllers(pod)


def _has_local_data(pod: Document) -> bool:
    return any("emptyDir" in volume for volume in pod["spec"].get("volumes", ()))


def _is_ending(pod: Document) -> bool:
    return bool(pod["metadata"].get("deletionTimestamp"))
