"""What every run that gives turns works with, whether it changes nodes or the cluster."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from provisioner.clock import Clock
from provisioner.engine.protocol import Cancelled, Engine
from provisioner.inventory.model import Inventory
from provisioner.model.order import Tally
from provisioner.rollout.identity import Identity
from provisioner.rollout.passes import ShowActivity
from provisioner.rollout.schedulers.protocol import Scheduler
from provisioner.rollout.workers import Workers

# A run takes so many turns at once, if the budget allows, even with fewer forks.
TURNS_AT_ONCE = 32


@dataclass(frozen=True)
class Context:
    inventory: Inventory
    identity: Identity
    engine: Engine
    schedulers: Sequence[Scheduler]
    clock: Clock
    workers: Workers
    show: ShowActivity
    winding_down: threading.Event  # once it is set, nodes in flight finish and no other starts
    state_folder: Path  # on the controller, for what later runs should know
    show_tally: Callable[[Tally], None] | None = field(default=None, kw_only=True)

    @property
    def turns_at_once(self) -> int:
        """Each needs a worker of Ansible's, and its memory. Only a unit takes a run beyond this."""
        return max(TURNS_AT_ONCE, self.engine.forks)

    def stop_if_cancelled(self) -> None:
        if self.engine.cancel.is_set():
            raise Cancelled
