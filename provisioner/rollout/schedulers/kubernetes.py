"""Take a Node out of service and put it back. Only our own cordon is ever lifted."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from provisioner.clock import Clock
from provisioner.cluster.client.errors import ClusterError
from provisioner.cluster.client.fields import is_available, is_ready, labels_of
from provisioner.cluster.client.live import Live
from provisioner.cluster.client.tools import Tools
from provisioner.cluster.merge import Document, dig
from provisioner.cluster.steps import poll
from provisioner.components.node import Node
from provisioner.engine.events import Failure
from provisioner.inventory.model import Inventory
from provisioner.inventory.rollout import Drain
from provisioner.model.values import seconds
from provisioner.rollout.schedulers import kubernetes_controllers as controllers
from provisioner.rollout.schedulers import kubernetes_cordon as cordon
from provisioner.rollout.schedulers import kubernetes_quarantine as quarantine
from provisioner.rollout.schedulers import kubernetes_readiness as readiness
from provisioner.rollout.schedulers.kubernetes_claim import ANNOTATION, claim_on
from provisioner.rollout.schedulers.kubernetes_pods import Eviction
from provisioner.rollout.schedulers.protocol import (
    Blocked,
    CurrentTurn,
    Owed,
    Standing,
    StepFailed,
    Unreadable,
    Workload,
)

NODE_BEFORE = "node"  # in what is owed: what the Node must show again before it counts as back
_CONTROL_PLANE_LABELS = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")


class KubernetesScheduler:
    def __init__(self, inventory: Inventory, tools: Tools, clock: Clock, drains: bool) -> None:
        """Unless it `drains`, it only cordons. That is for the turns of `cluster apply`."""
        self.quarantines = quarantine.KubernetesQuarantines(tools, clock)
        self._inventory = inventory
        self._drains = drains
        self._inventory_names = {node.node_name: node.name for node in inventory.nodes.values()}
        self._tools = tools
        self._clock = clock
        self._standings: dict[str, Standing] = {}

    def read(self) -> Mapping[str, Standing]:
        try:
            others = controllers.OtherControllers(self._tools, self._clock)
            self._standings = {
                self._inventory_names.get(name, f"Node {name}"): self._standing(item, others)
                for name, item in Live(self._tools).nodes.items()
            }
        except ClusterError as error:
            raise Unreadable(str(error)) from error
        return self._standings

    def workloads(self) -> Mapping[str, Workload]:
        try:
            pods = Live(self._tools).gpu_pods
        except ClusterError as error:
            raise Unreadable(str(error)) from error
        return {
            name: Workload(jobs=len(pods.get(node_name, ())))
            for node_name, name in self._inventory_names.items()
            if name in self._standings
        }

    def handover(self, node: Node, turn: CurrentTurn) -> "KubernetesHandover":
        has_joined = node.name in self._standings
        drain = self._inventory.rollout_of(node).drain if self._drains else None
        return KubernetesHandover(self._tools, drain, self._clock, node, turn, has_joined)

    def _standing(self, item: Document, others: controllers.OtherControllers) -> Standing:
        return Standing(
            is_ready=is_ready(item),
            is_available=is_available(item),
            is_control_plane=any(label in labels_of(item) for label in _CONTROL_PLANE_LABELS),
            claim=claim_on(item, self._clock),
            is_with_another_controller=others.work_on(item) is not None,
            obstacle=others.obstacle_to_turn(item, changes_driver_pod=not self._drains),
            quarantine=quarantine.quarantine_of(item),
            reserved_by=quarantine.reserved_by(item),
            obstacle_to_quarantine=quarantine.obstacle(item, others),
        )


@dataclass
class KubernetesHandover:
    tools: Tools
    drain: Drain | None  # None leaves the pods where they are
    clock: Clock
    node: Node
    turn: CurrentTurn
    has_joined: bool
    is_present: bool = False  # known once `will_owe` has looked for the Node

    @property
    def _path(self) -> str:
        return f"/api/v1/nodes/{self.node.node_name}"

    def _snapshot(self) -> Live:
        return Live(self.tools, for_node=self.node.node_name)

    def will_owe(self, boot_id: str | None) -> Owed:
        if not self.has_joined:
            return {}
        with _reaching_cluster():
            item = self.tools.get(self._path)
            if not item:
                return {}
            self.is_present = True
            if not self.drain:
                # A new layout changes what the Node advertises, so the change itself waits for it.
                return {NODE_BEFORE: {"ready": is_ready(item)}}
            return {NODE_BEFORE: readiness.to_show_again(self._snapshot(), item, boot_id)}

    def take_out(self) -> None:
        if not self.is_present:
            return
        self.turn.show("drain" if self.drain else "cordon")
        with _reaching_cluster():
            if readiness.is_changing_mig_layout(self.tools.get(self._path)):
                raise Blocked("mig-manager is changing its layout")
            if not self.drain:
                self._cordon()
                return
            eviction = Eviction(self.tools, self.drain, self.clock, self.node.node_name, self.turn)
            eviction.rehearse()
            self._cordon()
            eviction.carry_out()
            # A drain can be long. Another controller may have begun, or the cordon been lifted.
            self._cordon()
            eviction.carry_out()

    def confirm_out(self) -> None:
        if not self.is_present:
            return
        with _reaching_cluster():
            item = self.tools.get(self._path)
        if item and not cordon.is_cordoned(item):
            raise Blocked("someone uncordoned it meanwhile")

    def _cordon(self) -> None:
        others = controllers.OtherControllers(self.tools, self.clock)

        def mark(item: Document | None) -> Document | None:
            if not item:
                return None
            if obstacle := others.obstacle_to_turn(item, changes_driver_pod=not self.drain):
                raise Blocked(obstacle)
            cordon.forbid_scale_down(item)
            # In quarantine, the Node gets no note of a turn. So no release lifts that cordon.
            if not cordon.is_cordoned(item):
                cordon.add(item, self.turn.owner, self.turn.reason)
                controllers.keep_operator_from_uncordoning(item)
            return item

        self.tools.edit(self._path, mark)

    def await_ready(self, boot_id: str | None, was_changed: bool) -> bool:
        if not self.has_joined and NODE_BEFORE in self.turn.owed and self.node.cluster:
            cause = "the node may be cordoned, and its cluster cannot be read"
            raise StepFailed(Failure("reach the cluster", cause))
        if not (self.has_joined and was_changed):
            return False
        self.turn.show("wait for the cluster to see its GPUs")
        before = self.turn.owed.get(NODE_BEFORE, {})

        def find_fault() -> str | None:
            item = self.tools.get(self._path)
            fault = readiness.fault(self._snapshot(), item, before, boot_id)
            return fault or self._others_need_for_cordon(item)

        self._retry_until_done(find_fault)
        return True

    def put_back(self) -> bool:
        if self.has_joined:
            self._retry_until_done(self._uncordon)
        return False

    def _uncordon(self) -> str | None:
        """Returns why that has to wait, if it does."""
        self.turn.confirm_fit()
        need = None

        def unmark(item: Document | None) -> Document | None:
            nonlocal need
            # An unfinished turn of `cluster apply` still needs the cordon, and will lift it.
            if not item or (self.drain and dig(item, "metadata", "annotations", ANNOTATION)):
                return None
            need = self._others_need_for_cordon(item)
            if need:
                self.turn.show(f"wait, since {need}")
                return None
            if cordon.is_ours(item):
                controllers.let_operator_uncordon(item)
            cordon.remove(item)
            cordon.allow_scale_down(item)
            return item

        self.tools.edit(self._path, unmark)
        return need

    def _others_need_for_cordon(self, item: Document | None) -> str | None:
        if not (item and cordon.is_ours(item)):
            return None
        return controllers.OtherControllers(self.tools, self.clock).need_for_cordon(item)

    def _retry_until_done(self, step: Callable[[], str | None]) -> None:
        """`step` returns what keeps the Node out of service. It has cluster.timeout to pass."""
        failure = None

        def is_done() -> bool:
            nonlocal failure
            self.turn.keep_alive()
            try:
                fault = step()
            except ClusterError as error:
                if not error.may_pass:
                    raise
                failure = Failure("reach the cluster", str(error))
                return False
            failure = None
            if fault:
                failure = Failure("return to service", f"{fault}, so it stays cordoned")
            return failure is None

        with _reaching_cluster():
            poll(is_done, seconds(self.tools.cluster.timeout), self.clock)
        if failure:
            raise StepFailed(failure)


@contextmanager
def _reaching_cluster() -> Iterator[None]:
    try:
        yield
    except ClusterError as error:
        raise StepFailed(Failure("reach the cluster", str(error))) from error
