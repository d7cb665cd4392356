"""Rules between the driver's extras and the other settings."""

from provisioner.components.component import BrokenRules
from provisioner.components.node import Node


def broken(node: Node) -> BrokenRules:
    owner = node.driver.owner
    if node.driver.extras and owner in ("operator", "guest"):
        yield "driver.extras", f"needs a driver on the host, and driver.owner is {owner}"
