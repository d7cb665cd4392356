"""A whole inventory, once it is validated."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.components.node import Node
from provisioner.inventory.errors import Location, Problem, dotted
from provisioner.inventory.layers import overlay
from provisioner.inventory.rollout import Drift, GroupRollout, Rollout
from provisioner.inventory.topology import Topology, topology_of

VERSION = 1  # of the file's format


@dataclass(frozen=True)
class Inventory:
    nodes: dict[str, Node]
    rollout: Rollout
    digest: str  # of the files' content and the source's hosts, whatever their layout and comments
    cluster: Cluster | None = None
    warnings: tuple[Problem, ...] = ()
    # A problem with a setting of the whole fleet, at the file and line that have the setting.
    problem_at: Callable[[Location, str], Problem] = lambda at, text: Problem(0, dotted(at), text)
    drift: Drift = field(default_factory=Drift)
    # Where a node, by its name, gets a setting from, in words. It gives None for a default.
    origin: Callable[[str, tuple[str, ...]], str | None] = lambda *_: None
    group_rollouts: Mapping[str, GroupRollout] = field(default_factory=dict)
    files: tuple[Path, ...] = ()  # in the order of merging
    is_live: bool = False  # it has `nodes_from`
    _rollouts_by_groups: dict[tuple[str, ...], Rollout] = field(default_factory=dict, init=False)

    def rollout_of(self, node: Node) -> Rollout:
        """For the node's own window, drain and hooks. Its budgets are in `topology`."""
        if node.group not in self._rollouts_by_groups:
            self._rollouts_by_groups[node.group] = merged_rollout(
                self.rollout, self.group_rollouts, node.group
            )
        return self._rollouts_by_groups[node.group]

    def topology(self, nodes: Sequence[Node]) -> Topology:
        """`nodes` are those that the command can disrupt."""
        return topology_of(nodes, self.rollout, self.group_rollouts)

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


def merged_rollout(
    rollout: Rollout, group_rollouts: Mapping[str, GroupRollout], groups: Sequence[str]
) -> Rollout:
    """A later group wins, as it does for a node's settings."""
    merged = rollout
    for group in groups:
        if group in group_rollouts:
            merged = overlay(merged, group_rollouts[group])
    return merged.model_copy(update={"max_unavailable": rollout.max_unavailable})
