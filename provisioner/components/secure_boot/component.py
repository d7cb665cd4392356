"""The secure_boot component's entry in order.py."""

from provisioner.components.component import Component, ProbeOptions
from provisioner.components.node import Node
from provisioner.components.secure_boot import alone, assess, rules
from provisioner.components.secure_boot.fixes import SetSigningKey, StageKey


def _probe_options(node: Node) -> ProbeOptions:
    certificate = node.secure_boot.signing.certificate
    return {"signing": {"certificate": certificate.content if certificate else None}}


COMPONENT = Component(
    "secure_boot",
    rules=rules.broken,
    assessments=(assess.assess,),
    fixes=(SetSigningKey, StageKey),
    probe_options=_probe_options,
    variables={"secure_boot": "secure_boot"},
    when_alone=(alone.assess,),
)
