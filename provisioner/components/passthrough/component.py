"""The passthrough component's entry in order.py."""

from provisioner.components.component import Component, ProbeOptions
from provisioner.components.node import Node
from provisioner.components.passthrough import assess, guest, rules
from provisioner.components.passthrough.fixes import StopDcgm


def _probe_options(node: Node) -> ProbeOptions:
    return {"passthrough": {"sandbox": node.hosts_virtual_machines}}


COMPONENT = Component(
    "passthrough",
    rules=rules.broken,
    assessments=(assess.assess, guest.assess),
    fixes=(StopDcgm,),
    probe_options=_probe_options,
    needs=("boot",),
)
