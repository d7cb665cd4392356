"""A quarantine in Kubernetes: a cordon, with an annotation of its own. See docs/formats.md."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import UnionType

from provisioner.clock import Clock
from provisioner.cluster.client.errors import ClusterError
from provisioner.cluster.client.fields import name_of
from provisioner.cluster.client.paths import node_path
from provisioner.cluster.client.tools import Tools
from provisioner.cluster.merge import Document
from provisioner.components.node import Node
from provisioner.engine.events import Failure
from provisioner.rollout.schedulers import kubernetes_claim as claims
from provisioner.rollout.schedulers import kubernetes_controllers as controllers
from provisioner.rollout.schedulers import kubernetes_cordon as cordon
from provisioner.rollout.schedulers.kubernetes_controllers import OtherControllers
from provisioner.rollout.schedulers.protocol import Blocked, Quarantine, StepFailed

RESERVATION = "provisioner/quarantine-reservation"
_FIELDS: Mapping[str, Mapping[str, type | UnionType]] = {
    cordon.QUARANTINE: {"reason": str, "since": str, "scale_down": dict | None},
    RESERVATION: {"run": str},
}
_IN_A_TURN_OF_CLUSTER_APPLY = "`cluster apply` has it in a turn"


def quarantine_of(item: Document) -> Quarantine | None:
    note = _read(item, cordon.QUARANTINE)
    if not note:
        return None
    return Quarantine(note["reason"], note["since"], cordon.is_quarantined(item))


def reserved_by(item: Document) -> str | None:
    note = _read(item, RESERVATION)
    return note["run"] if note else None


def obstacle(item: Document, others: OtherControllers) -> str | None:
    """Why no quarantine may begin. It never takes over a cordon that is there already."""
    if claims.ANNOTATION in cordon.annotations_of(item):
        return _IN_A_TURN_OF_CLUSTER_APPLY
    if cordon.is_ours(item):
        return "its turn has cordoned it already"
    if cordon.is_quarantined(item):
        return "another run has just quarantined it"
    if work := others.obstacle_to_turn(item, changes_driver_pod=False):
        return work
    return "someone else has cordoned it already" if cordon.is_cordoned(item) else None


@dataclass(frozen=True)
class KubernetesQuarantines:
    tools: Tools
    clock: Clock
    way_back_by_hand = "kubectl uncordon"

    def reserve(self, node: Node, run: str) -> None:
        self._edit(node, lambda item: cordon.write_note(item, RESERVATION, {"run": run}))

    def begin(self, node: Node, run: str, reason: str, owner: str) -> None:
        def close(item: Document) -> None:
            if cause := obstacle(item, OtherControllers(self.tools, self.clock)):
                raise Blocked(cause)
            if reserved_by(item) != run:
                raise Blocked("another run of `remediate` is at work on it")
            # The Node is open, so any notes on it are of cordons that someone has lifted.
            _remove_notes(item)
            cordon.remove(item)
            cordon.allow_scale_down(item)

            item["spec"]["unschedulable"] = True
            note = {
                "reason": reason,
                "since": self.clock.now().strftime("%Y-%m-%dT%H:%M:%SZ"),
                "owner": owner,
                "scale_down": cordon.add_scale_down_ban(item),
            }
            cordon.write_note(item, cordon.QUARANTINE, note)
            controllers.keep_operator_from_uncordoning(item)

        self._edit(node, close)

    def end(self, node: Node) -> None:
        def open_again(item: Document) -> None:
            if not cordon.is_quarantined(item):
                raise Blocked("someone has just changed its cordon")
            if claims.ANNOTATION in cordon.annotations_of(item):
                raise Blocked(_IN_A_TURN_OF_CLUSTER_APPLY)
            if need := OtherControllers(self.tools, self.clock).need_for_cordon(item):
                raise Blocked(need)
            del item["spec"]["unschedulable"]
            controllers.let_operator_uncordon(item)
            _remove_notes(item)

        self._edit(node, open_again)

    def tidy_up(self, node: Node) -> None:
        def remove_leftovers(item: Document) -> None:
            if cordon.is_quarantined(item):
                cordon.annotations_of(item).pop(RESERVATION, None)
                return
            if quarantine_of(item) and not cordon.is_cordoned(item):
                controllers.let_operator_uncordon(item)
            _remove_notes(item)

        self._edit(node, remove_leftovers)

    def _edit(self, node: Node, change: Callable[[Document], None]) -> None:
        def changed(item: Document | None) -> Document:
            if not item:
                raise Blocked("its Node has just been deleted")
            change(item)
            return item

        try:
            self.tools.edit(node_path(node.node_name), changed)
        except ClusterError as error:
            raise StepFailed(Failure("reach the cluster", str(error))) from error


def _remove_notes(item: Document) -> None:
    note = _read(item, cordon.QUARANTINE)
    if note and note["scale_down"]:
        cordon.remove_scale_down_ban(item, note["scale_down"])
    for annotation in _FIELDS:
        cordon.annotations_of(item).pop(annotation, None)


def _read(item: Document, annotation: str) -> Document | None:
    text = cordon.annotations_of(item).get(annotation)
    if text is None:
        return None
    where = f"the annotation {annotation} of the Node {name_of(item)}"
    try:
        note = dict(json.loads(text))
        if note["version"] > cordon.VERSION:
            raise ClusterError(f"{where} is from a newer release: upgrade provisioner")
        is_whole = all(isinstance(note[key], kind) for key, kind in _FIELDS[annotation].items())
    except (LookupError, TypeError, ValueError):
        is_whole = False
    if not is_whole:
        raise ClusterError(f"{where} is damaged: restore or remove it")
    return note
