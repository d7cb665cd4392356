"""Whether the fleet can bear a change now, given what the Operator is doing and would do."""

from collections.abc import Collection

from provisioner.catalog import operator
from provisioner.cluster.checks import driver_upgrades
from provisioner.cluster.client.drivers import has_gpu, takes_a_driver
from provisioner.cluster.client.fields import is_available, name_of
from provisioner.cluster.desired import values
from provisioner.cluster.merge import dig
from provisioner.cluster.steps import Effect, View
from provisioner.components.node import Node
from provisioner.inventory.names import compress
from provisioner.inventory.topology import Topology
from provisioner.model.finding import Finding
from provisioner.rollout.permission import Permission
from provisioner.rollout.schedulers.kubernetes_claim import ANNOTATION
from provisioner.rollout.turns.halting import halted

_EXCLUDE_FIRST = (
    "Set kubernetes.exclude on them and apply, which goes node by node, and then make this change"
)


def obstacle(view: View, effect: Effect, permission: Permission) -> Finding | None:
    """Why a change to the cluster as a whole must wait, if it must."""
    budget = values.budget(view.inventory)
    if len(effect.lose_driver) > budget:
        return halted(
            f"{compress(effect.lose_driver)} would lose their drivers at once, which is more than "
            f"the budget of {budget}. {effect.gentler_way or _EXCLUDE_FIRST}"
        )
    if effect.must_be_idle and not permission.ignore_busy:
        pods = [pod for node in effect.must_be_idle for pod in view.live.gpu_pods.get(node, ())]
        advice = "this change reaches all their nodes at once, so end them, or pass --ignore-busy"
        if busy := permission.busy_gpus(sorted(map(name_of, pods)), advice):
            return busy
    concerned = effect.upgraded | effect.lose_driver
    if not concerned:
        return None
    # From v26.7, the Operator counts only the Nodes of the driver that it upgrades.
    has_one_budget = () < view.operator_version < operator.POLICY_PER_DRIVER
    if has_one_budget and not effect.lose_driver:
        return None
    if elsewhere := driver_upgrades.under_way(view) - concerned:
        return driver_upgrades.rolling_out(elsewhere)
    out = _out_of_service(view, permission) - concerned
    if out and len(out) + min(budget, len(concerned)) > budget:
        return halted(
            f"the Operator would restart drivers on {compress(concerned)} while {compress(out)} is "
            f"out, and so exceed the budget of {budget}. Apply again once that is mended, or pass "
            "--ignore-outages"
        )
    return None


def beyond_bounds(view: View, effect: Effect, topology: Topology) -> Finding | None:
    """Why a rack's or a group's budget forbids a change to the cluster as a whole, if one does."""
    names = _inventory_names(view, effect.lose_driver)
    for bound in dict.fromkeys(b for name in sorted(names) for b in topology.bounds.get(name, ())):
        if len(inside := names & bound.members) > bound.size:
            return halted(
                f"{compress(inside)} would lose their drivers at once, which is more than "
                f"{bound.title} ({bound.size}). {effect.gentler_way or _EXCLUDE_FIRST}"
            )
    return None


def _inventory_names(view: View, node_names: Collection[str]) -> set[str]:
    return {node.name for node in view.inventory.serving if node.node_name in node_names}


def _out_of_service(view: View, permission: Permission) -> set[str]:
    found = without_driver(view, permission)
    for node in view.inventory.serving:
        item = view.live.nodes.get(node.node_name)
        if not item or node.out_of_service:
            continue
        is_in_a_turn = dig(item, "metadata", "annotations", ANNOTATION)
        if is_in_a_turn or not (is_available(item) or permission.ignore_outages):
            found.add(node.node_name)
    return found


def without_driver(view: View, permission: Permission) -> set[str]:
    """The Nodes that pass for in service, although the Operator's driver does not work there."""
    if permission.ignore_outages:
        return set()
    found = set()
    for node in view.inventory.serving:
        item = view.live.nodes.get(node.node_name)
        if node.driver.owner != "operator" or node.out_of_service or not (item and has_gpu(item)):
            continue
        if (
            is_available(item)
            and takes_a_driver(item)
            and not view.drivers.is_ready_on(node.node_name)
        ):
            found.add(node.node_name)
    return found


class RoomForTurns:
    """What keeps Nodes from their turns, beyond what the turns' own budget sees."""

    def __init__(self, view: View, permission: Permission) -> None:
        self.view = view
        self._budget = values.budget(view.inventory)
        self._without_driver = without_driver(view, permission)
        self.names_without_driver = _inventory_names(view, self._without_driver)
        self._upgrading = driver_upgrades.under_way(view)

    @property
    def size(self) -> int:
        """How many turns there may be at once."""
        return max(self._budget - len(self._without_driver), 1)

    def obstacle(self, node: Node, topology: Topology) -> Finding | None:
        if others := self._upgrading - {node.node_name}:
            return driver_upgrades.rolling_out(others)
        is_used_up = len(self._without_driver) >= self._budget
        if is_used_up and self.view.drivers.is_ready_on(node.node_name):
            return _used_up(f"the budget of {self._budget}", self._without_driver)
        if node.name in self.names_without_driver:
            return None  # its turn takes nothing more from its rack
        for bound in topology.bounds.get(node.name, ()):
            if len(inside := self.names_without_driver & bound.members) >= bound.size:
                return _used_up(f"{bound.title} ({bound.size})", inside)
        return None


def _used_up(budget: str, without_driver: Collection[str]) -> Finding:
    return halted(
        f"{budget} is used up by {compress(without_driver)}, where the driver's pod is not ready. "
        "Apply again once that is mended, or pass --ignore-outages"
    )
