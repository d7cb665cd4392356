"""The subscription component's entry in order.py."""

from provisioner.components.component import Component, ProbeOptions
from provisioner.components.node import Node
from provisioner.components.subscription import assess, rules
from provisioner.components.subscription.fixes import Subscribe


def _probe_options(node: Node) -> ProbeOptions:
    if not assess.is_wanted(node):
        return {}
    # The probe's plugin fills `network` in, since the proxy's password is in it.
    return {"subscription": {"ask_server": True, "network": None}}


COMPONENT = Component(
    "subscription",
    rules=rules.broken,
    assessments=(assess.assess,),
    fixes=(Subscribe,),
    probe_options=_probe_options,
    variables={"rhel": "subscription"},
)
