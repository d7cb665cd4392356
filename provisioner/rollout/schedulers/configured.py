"""The schedulers that an inventory asks for."""

from provisioner.clock import Clock
from provisioner.cluster.client.tools import Tools
from provisioner.inventory.model import Inventory
from provisioner.rollout.schedulers.hooks import HookScheduler
from provisioner.rollout.schedulers.kubernetes import KubernetesScheduler
from provisioner.rollout.schedulers.protocol import Scheduler


def schedulers(inventory: Inventory, clock: Clock) -> list[Scheduler]:
    """Hooks come first: `before` runs ahead of the drain, and `after` ahead of the uncordon."""
    found: list[Scheduler] = [HookScheduler(inventory.rollout.hooks, clock)]
    if inventory.cluster:
        found.append(KubernetesScheduler(inventory, Tools(inventory.cluster), clock))
    return found
