"""Slurm's entry in order.py. It has no fixes, and so no role: Slurm's files are the site's."""

from provisioner.components.component import Component, ProbeOptions
from provisioner.components.node import Node
from provisioner.components.slurm import assess


def _probe_options(node: Node) -> ProbeOptions:
    if not node.slurm:
        return {}
    options: dict[str, object] = {"is_set": True}
    # Otherwise these are paths on another machine.
    if node.slurm.via == "node":
        options |= {"conf_file": node.slurm.conf_file, "bin_folder": node.slurm.bin_folder}
    return {"slurm": options}


COMPONENT = Component("slurm", assessments=(assess.assess,), probe_options=_probe_options)
