"""Rules between peer memory and the other settings."""

from provisioner.components.component import BrokenRules
from provisioner.components.node import Node


def broken(node: Node) -> BrokenRules:
    owner = node.driver.owner
    if node.peer_memory and owner in ("operator", "guest"):
        yield "peer_memory", f"needs a driver on the host, and driver.owner is {owner}"
