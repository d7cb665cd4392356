"""GB200 and GB300 trays have no Fabric Manager, but every GPU must be in the rack's fabric."""

from collections.abc import Iterator

from provisioner.components.fabric_manager.health import fabric_fault
from provisioner.components.fabric_manager.probe import RACK_GPUS
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.model.finding import Finding


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    if node.driver.owner == "guest" or not any(gpu.device in RACK_GPUS for gpu in facts.gpus.pci):
        return
    was_asked = facts.fabric_manager.states is not None and not facts.gpus.nvswitches
    if was_asked and facts.gpus.answering and node.fabric_manager.enabled is not False:
        advice = "see the Fabric Manager that runs on the rack's switch trays"
        if fault := fabric_fault(facts.fabric_manager, advice):
            yield fault
