"""The settings that describe a node that has slurmd."""

from provisioner.components.facts import Facts
from provisioner.components.slurm.settings import Slurm


def settings(name: str, facts: Facts) -> dict[str, object]:
    """`name` is the node's in the new inventory."""
    slurm = facts.slurm
    if not (slurm and (slurm.is_running or slurm.is_enabled)):
        return {}
    found: dict[str, object] = {"slurm.via": "node"}
    if slurm.names and Slurm().name_of(name) not in slurm.names:
        found["slurm.node_name"] = slurm.names[0]
    return found
