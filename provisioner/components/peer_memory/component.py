"""The peer_memory component's entry in order.py."""

from provisioner.components.component import Component, ProbeOptions
from provisioner.components.driver import working
from provisioner.components.node import Node
from provisioner.components.peer_memory import assess, rules
from provisioner.components.peer_memory.fixes import (
    LoadPeerMemory,
    RebuildPeerMemory,
    RemovePeerMemory,
)


def _probe_options(node: Node) -> ProbeOptions:
    return {"peer_memory": {"wanted": True}} if node.peer_memory else {}


COMPONENT = Component(
    "peer_memory",
    rules=rules.broken,
    assessments=(assess.assess,),
    fixes=(RebuildPeerMemory, LoadPeerMemory, RemovePeerMemory),
    probe_options=_probe_options,
    variables={"peer_memory": "peer_memory_enabled"},
    when_alone=(working.assess,),
)
