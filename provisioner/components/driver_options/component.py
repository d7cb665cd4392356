"""The entry of the module's options in order.py. The role `driver` carries out their fix."""

from provisioner.components.component import Component, ProbeOptions
from provisioner.components.driver_options import assess, rules
from provisioner.components.node import Node


def _probe_options(node: Node) -> ProbeOptions:
    return {"driver_options": {"names": list(node.driver.options)}} if node.driver.options else {}


COMPONENT = Component(
    "driver_options",
    rules=rules.broken,
    assessments=(assess.assess,),
    probe_options=_probe_options,
)
