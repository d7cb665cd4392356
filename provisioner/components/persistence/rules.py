"""The settings that rule out persistence mode."""

from provisioner.components.component import BrokenRules
from provisioner.components.node import Node


def broken(node: Node) -> BrokenRules:
    if not node.persistence:
        return
    if node.driver.owner == "operator":
        yield "persistence", "is the driver container's business with driver.owner: operator"
    if node.driver.owner == "guest":
        yield "persistence", "needs a driver on the host, but driver.owner is guest"
    if node.hosts_virtual_machines:
        yield "persistence", "would hold the GPUs open, which cluster.sandbox: kubevirt forbids"
