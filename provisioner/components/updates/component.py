"""The updates component's entry in order.py. plan/updates.py adds the update itself."""

from provisioner.components.component import Component, ProbeOptions
from provisioner.components.node import Node
from provisioner.components.updates import assess, cut_off


def _probe_options(node: Node) -> ProbeOptions:
    versions = node.updates.versions
    if not (node.updates.system and versions):
        return {}
    return {"updates": {"packages": sorted(versions.packages)}}


COMPONENT = Component(
    "updates", assessments=(cut_off.assess, assess.assess), probe_options=_probe_options
)
