"""The dcgm component's entry in order.py."""

from provisioner.components.component import Component, ProbeOptions
from provisioner.components.dcgm import assess, removal, rules
from provisioner.components.dcgm.fixes import RunDcgm, UndoDcgm
from provisioner.components.node import Node


def _probe_options(node: Node) -> ProbeOptions:
    if not node.dcgm.enabled:
        return {}
    return {"dcgm": {"engine": True, "exporter": node.dcgm.exporter}}


COMPONENT = Component(
    "dcgm",
    rules=rules.broken,
    assessments=(removal.assess, assess.assess),
    fixes=(UndoDcgm, RunDcgm),
    probe_options=_probe_options,
    variables={"dcgm": "dcgm"},
    installs_packages=True,
)
