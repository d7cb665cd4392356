"""The tuning component's entry in order.py."""

from provisioner.components.component import Component, ProbeOptions
from provisioner.components.driver import working
from provisioner.components.node import Node
from provisioner.components.tuning import assess, rules
from provisioner.components.tuning.fixes import KeepTuning, SetComputeMode, SetEcc, SetPowerLimit


def _probe_options(node: Node) -> ProbeOptions:
    is_wanted = node.tuning.arguments or node.is_being_discovered
    return {"tuning": {"is_wanted": True}} if is_wanted else {}


COMPONENT = Component(
    "tuning",
    rules=rules.broken,
    assessments=(assess.assess,),
    fixes=(KeepTuning, SetPowerLimit, SetComputeMode, SetEcc),
    probe_options=_probe_options,
    variables={"tuning": "tuning"},
    when_alone=(working.assess,),
)
