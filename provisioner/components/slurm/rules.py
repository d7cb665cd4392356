"""Rules across the nodes that are under Slurm."""

from collections.abc import Iterable, Iterator

from provisioner.components.node import Node


def across_nodes(nodes: Iterable[Node]) -> Iterator[tuple[str, str, str]]:
    """Each broken rule, as a node's name, a setting and a message."""
    first_with: dict[object, str] = {}
    for node in nodes:
        if not node.slurm:
            continue
        name = node.slurm.name_of(node.name)
        if name.upper() == "ALL":
            yield node.name, "slurm.node_name", f"cannot be {name}, which to Slurm means every node"
        first = first_with.setdefault((node.slurm.cluster_key, name), node.name)
        if first != node.name:
            message = (
                f"{first} and {node.name} are both {name} in Slurm: give each its own "
                "slurm.node_name or, if they are in two clusters, its own slurm.cluster"
            )
            yield node.name, "slurm.node_name", message
