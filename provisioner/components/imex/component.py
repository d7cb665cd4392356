"""The imex component's entry in order.py."""

from provisioner.components.component import Component, ProbeOptions
from provisioner.components.imex import alone, assess, removal, rules, version
from provisioner.components.imex.fixes import MaskImex, RunImex, UndoImex
from provisioner.components.node import Node


def _probe_options(node: Node) -> ProbeOptions:
    if node.is_being_discovered:
        return {"imex": {"is_discovering": True}}
    return {"imex": {"is_wanted": True}} if node.imex.domain else {}


COMPONENT = Component(
    "imex",
    rules=rules.broken,
    assessments=(removal.assess, version.assess, assess.assess),
    fixes=(UndoImex, MaskImex, RunImex),
    probe_options=_probe_options,
    variables={"imex": "imex"},
    installs_packages=True,
    when_alone=(alone.assess,),
)
