"""The schedulers that an inventory asks for."""

from collections.abc import Callable
from pathlib import Path

from provisioner.clock import Clock
from provisioner.cluster.client.tools import Tools
from provisioner.inventory.model import Inventory
from provisioner.rollout.schedulers.hooks import HookScheduler
from provisioner.rollout.schedulers.kubernetes import KubernetesScheduler
from provisioner.rollout.schedulers.protocol import Scheduler


def schedulers(
    inventory: Inventory,
    clock: Clock,
    log: Callable[[str], None],
    state_folder: Path,
    drains: bool = True,
    tools: Tools | None = None,
) -> list[Scheduler]:
    """Hooks come first: `before` runs ahead of the drain, and `after` ahead of the uncordon."""
    hooks = HookScheduler(lambda node: inventory.rollout_of(node).hooks, clock, log, state_folder)
    found: list[Scheduler] = [hooks]
    if inventory.cluster:
        tools = tools or Tools(inventory.cluster)
        found.append(KubernetesScheduler(inventory, tools, clock, drains))
    return found
