"""The gpus component's entry in order.py."""

from provisioner.components.component import Component, ProbeOptions
from provisioner.components.gpus import assess, modes
from provisioner.components.node import Node


def _probe_options(node: Node) -> ProbeOptions:
    return {"smi": {"peer_to_peer": node.gpus.peer_to_peer}}


COMPONENT = Component(
    "gpus",
    assessments=(assess.assess, modes.assess),
    probe_options=_probe_options,
    safeguards=(assess.assess,),
)
