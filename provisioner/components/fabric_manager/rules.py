"""Rules across Fabric Manager's settings, and between those and the driver's owner."""

from provisioner.components.component import BrokenRules
from provisioner.components.node import Node


def broken(node: Node) -> BrokenRules:
    fabric = node.fabric_manager
    if fabric.enabled is False and fabric.mode == "partitioned":
        yield "fabric_manager.mode", "has no effect with fabric_manager.enabled: false"
    if node.driver.owner == "guest":
        needs_driver = "needs a driver on the host, but driver.owner is guest"
        if fabric.enabled is True:
            yield "fabric_manager.enabled", needs_driver
        elif fabric.mode == "partitioned":
            yield "fabric_manager.mode", needs_driver
