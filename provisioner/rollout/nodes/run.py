"""What all the steps of one run over nodes share."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

from provisioner.clock import Clock
from provisioner.engine.protocol import Cancelled, Engine
from provisioner.inventory.model import Inventory
from provisioner.rollout.nodes.identity import Identity
from provisioner.rollout.nodes.memory import Memory
from provisioner.rollout.nodes.permission import NodePermission
from provisioner.rollout.nodes.survey import Survey
from provisioner.rollout.passes import ShowActivity
from provisioner.rollout.schedulers.protocol import Scheduler
from provisioner.stage import Transition
from provisioner.status import Status


@dataclass
class Run:
    inventory: Inventory
    permission: NodePermission
    survey: Survey
    engine: Engine
    schedulers: Sequence[Scheduler]
    clock: Clock
    show: ShowActivity
    winding_down: threading.Event  # once it is set, nodes in flight finish and no other starts
    memories: dict[str, Memory] = field(init=False)  # by the node's name

    def __post_init__(self) -> None:
        self.memories = {name: Memory(node) for name, node in self.inventory.nodes.items()}

    @property
    def identity(self) -> Identity:
        return self.permission.identity

    def end_work(self, status: Status) -> None:
        status.advance(Transition.END_WORK)
        self.show(status.name, None)

    def stop_if_cancelled(self) -> None:
        if self.engine.cancel.is_set():
            raise Cancelled
