"""What all the steps of one run over nodes share."""

from dataclasses import dataclass, field

from provisioner.rollout.context import Context
from provisioner.rollout.nodes.memory import Memory
from provisioner.rollout.nodes.permission import NodePermission
from provisioner.rollout.nodes.survey import Survey
from provisioner.stage import Transition
from provisioner.status import Status


@dataclass(frozen=True)
class Run(Context):
    permission: NodePermission
    survey: Survey
    memories: dict[str, Memory] = field(default_factory=dict)  # by the node's name

    def __post_init__(self) -> None:
        self.memories.update({name: Memory(node) for name, node in self.inventory.nodes.items()})

    @property
    def entry_heading(self) -> dict[str, str]:
        """What each of this run's entries in a journal begins with."""
        heading = {
            "run": self.identity.token,
            "owner": self.identity.owner,
            "command": "remediate" if self.permission.is_unattended else "apply",
            "inventory": self.inventory.digest,
        }
        if self.identity.reason:
            heading["reason"] = self.identity.reason
        return heading

    def end_work(self, status: Status) -> None:
        status.advance(Transition.END_WORK)
        self.show(status.name, None)
