"""The kernel component's entry in order.py."""

from provisioner.components.boot.probe.command_line import name_of
from provisioner.components.component import Component, ProbeOptions
from provisioner.components.kernel import assess, rules
from provisioner.components.kernel.fixes import SetArguments
from provisioner.components.node import Node


def _probe_options(node: Node) -> ProbeOptions:
    names = [name_of(word) for word in node.kernel.args]
    if node.kernel.iommu:
        names.append("iommu")
    return {"firmware": {"names": names}}


COMPONENT = Component(
    "kernel",
    rules=rules.broken,
    assessments=(assess.assess,),
    fixes=(SetArguments,),
    probe_options=_probe_options,
    variables={"kernel": "kernel"},
    needs=("boot", "packages"),
    installs_packages=True,
)
