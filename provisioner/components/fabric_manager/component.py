"""The fabric_manager component's entry in order.py."""

from provisioner.components.component import Component, ProbeOptions
from provisioner.components.fabric_manager import alone, assess, rack, rules
from provisioner.components.fabric_manager.fixes import ConfigureFabric
from provisioner.components.node import Node


def _probe_options(node: Node) -> ProbeOptions:
    return {"fabric": {"with_health": node.health.enabled}}


COMPONENT = Component(
    "fabric_manager",
    rules=rules.broken,
    assessments=(assess.assess, rack.assess),
    fixes=(ConfigureFabric,),
    probe_options=_probe_options,
    variables={"fabric_manager": "fabric_manager"},
    installs_packages=True,
    when_alone=(alone.assess,),
)
