"""The gpus component's entry in order.py."""

from provisioner.components.component import Component, ProbeOptions
from provisioner.components.gpus import assess, modes
from provisioner.components.node import Node


def _probe_options(node: Node) -> ProbeOptions:
    # Health's report has the CUDA version too, but no capture shows it there after driver 595.
    needs_banner = not node.health.enabled or node.gpus.min_cuda is not None
    options = {"peer_to_peer": node.gpus.peer_to_peer, "needs_banner": needs_banner}
    if node.mig:
        options["lists_mig"] = False  # the section `mig` lists them
    return {"smi": options}


COMPONENT = Component(
    "gpus",
    assessments=(assess.assess, modes.assess),
    probe_options=_probe_options,
    safeguards=(assess.assess,),
)
