"""The schedulers that an inventory asks for."""

from collections.abc import Callable
from pathlib import Path

from provisioner.clock import Clock
from provisioner.cluster.client.tools import Tools
from provisioner.engine.protocol import Caller
from provisioner.inventory.model import Inventory
from provisioner.rollout.schedulers.hooks import HookScheduler
from provisioner.rollout.schedulers.kubernetes import KubernetesScheduler
from provisioner.rollout.schedulers.protocol import Scheduler
from provisioner.rollout.schedulers.slurm import SlurmScheduler, clusters


def schedulers(
    inventory: Inventory,
    clock: Clock,
    log: Callable[[str], None],
    state_folder: Path,
    drains: bool = True,
    tools: Tools | None = None,
    caller: Caller | None = None,
) -> list[Scheduler]:
    """Hooks come first: `before` runs ahead of the drain, and `after` ahead of the uncordon.

    Slurm needs a `caller`. `cluster apply` gives none, since it takes no part in Slurm.
    """
    hooks = HookScheduler(lambda node: inventory.rollout_of(node).hooks, clock, log, state_folder)
    found: list[Scheduler] = [hooks]
    if inventory.cluster:
        tools = tools or Tools(inventory.cluster)
        found.append(KubernetesScheduler(inventory, tools, clock, drains))
    if caller:
        found += [SlurmScheduler(inventory, nodes, caller, clock) for nodes in clusters(inventory)]
    return found
