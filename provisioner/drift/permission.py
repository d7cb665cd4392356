"""What an unattended repair may do."""

from provisioner.drift.veto import Veto
from provisioner.inventory.model import Inventory
from provisioner.model.finding import Disruption
from provisioner.rollout.identity import Identity
from provisioner.rollout.nodes.permission import NodePermission


def unattended(inventory: Inventory, identity: Identity) -> NodePermission:
    """Nothing is disrupted unless the inventory says when that may happen."""
    level = Disruption.SAFE
    nodes = inventory.managed
    without_window = {node.name for node in nodes if not inventory.rollout_of(node).window.is_given}
    if len(without_window) < len(nodes) and inventory.drift.repair != "report":
        level = Disruption[inventory.drift.repair.upper()]
    return NodePermission(
        level,
        ignore_busy=False,
        identity=identity,
        veto=Veto(inventory, identity.token),
        max_nodes=inventory.drift.max_nodes,
        only_safe_on=without_window,
    )
