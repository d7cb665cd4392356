"""The entry of the driver's extras in order.py. The role `driver` carries out their fixes."""

from provisioner.components.component import Component, ProbeOptions
from provisioner.components.driver_extras import assess, rules
from provisioner.components.node import Node


def _probe_options(node: Node) -> ProbeOptions:
    return {"driver_extras": {"extras": list(node.driver.extras)}} if node.driver.extras else {}


COMPONENT = Component(
    "driver_extras", rules=rules.broken, assessments=(assess.assess,), probe_options=_probe_options
)
