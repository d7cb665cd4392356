"""What an unattended repair may do."""

from provisioner.drift.veto import Veto
from provisioner.inventory.model import Inventory
from provisioner.model.finding import Disruption
from provisioner.rollout.identity import Identity
from provisioner.rollout.nodes.permission import NodePermission


def unattended(inventory: Inventory, identity: Identity) -> NodePermission:
    """Nothing is disrupted unless the inventory says when that may happen."""
    level = Disruption.SAFE
    if inventory.rollout.window.is_given and inventory.drift.repair != "report":
        level = Disruption[inventory.drift.repair.upper()]
    return NodePermission(
        level,
        ignore_busy=False,
        identity=identity,
        veto=Veto(inventory, identity.token),
        max_nodes=inventory.drift.max_nodes,
    )
