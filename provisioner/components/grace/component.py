"""The entry of Grace's memory mode in order.py. It has no fixes, and so no role."""

from provisioner.components.component import Component, ProbeOptions
from provisioner.components.grace import assess
from provisioner.components.node import Node


def _probe_options(node: Node) -> ProbeOptions:
    return {"grace": {"is_asked": True}} if assess.is_asked_for(node) else {}


COMPONENT = Component("grace", assessments=(assess.assess,), probe_options=_probe_options)
