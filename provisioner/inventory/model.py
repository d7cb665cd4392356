"""A whole inventory, once it is validated."""

from collections.abc import Callable
from dataclasses import dataclass, field

from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.components.node import Node
from provisioner.inventory.errors import Location, Problem
from provisioner.inventory.rollout import Drift, Rollout

VERSION = 1  # of the file's format


@dataclass(frozen=True)
class Inventory:
    nodes: dict[str, Node]
    rollout: Rollout
    digest: str  # of the file's content, whatever its layout and comments
    cluster: Cluster | None = None
    warnings: tuple[Problem, ...] = ()
    # The line on which something is written, for messages.
    line_of: Callable[[Location], int] = lambda _: 0
    drift: Drift = field(default_factory=Drift)
    # Where a node, by its name, gets a setting from. It gives None for a default.
    origin: Callable[[str, tuple[str, ...]], Location | None] = lambda *_: None

    @property
    def managed(self) -> list[Node]:
        """The nodes that are reached over SSH."""
        return [node for node in self.nodes.values() if node.managed and not node.out_of_service]

    @property
    def budget(self) -> int:
        """How many nodes `apply` may have out of service at once."""
        return self.rollout.budget(len(self.managed))

    @property
    def serving(self) -> list[Node]:
        """The nodes whose GPUs are for the cluster."""
        return [node for node in self.nodes.values() if not node.kubernetes.exclude]
