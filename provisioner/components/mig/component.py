"""The mig component's entry in order.py."""

from provisioner.components.component import Component, ProbeOptions
from provisioner.components.driver import working
from provisioner.components.mig import assess, rules
from provisioner.components.mig.fixes import KeepMig, PartitionGpus, RefreshCdiSpecs, StartMonitors
from provisioner.components.node import Node


def _probe_options(node: Node) -> ProbeOptions:
    return {"mig": {"is_wanted": True}} if node.mig else {}


COMPONENT = Component(
    "mig",
    rules=rules.broken,
    assessments=(assess.assess,),
    # The specs come before the record, which is what has them looked at once `mig` is removed.
    fixes=(RefreshCdiSpecs, KeepMig, PartitionGpus, StartMonitors),
    probe_options=_probe_options,
    variables={"mig": "mig_layout"},
    when_alone=(working.assess,),
)
