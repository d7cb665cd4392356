"""The health component's entry in order.py."""

from provisioner.components.component import Component, ProbeOptions
from provisioner.components.driver import working
from provisioner.components.health import assess, rules
from provisioner.components.health.fixes import ResetGpus
from provisioner.components.node import Node


def _probe_options(node: Node) -> ProbeOptions:
    return {"health": {"enabled": node.health.enabled, "expects_nvlinks": bool(node.gpus.nvlinks)}}


COMPONENT = Component(
    "health",
    rules=rules.broken,
    assessments=(assess.assess,),
    fixes=(ResetGpus,),
    probe_options=_probe_options,
    variables={"health": "health", "gpus": "health_gpus"},
    needs=("gpus",),
    when_alone=(working.assess,),
)
