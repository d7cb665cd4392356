"""Rules across the settings of the machine that Ansible runs on."""

from provisioner.components.component import BrokenRules
from provisioner.components.node import Node


def broken(node: Node) -> BrokenRules:
    site = node.execution_node
    if site.ssh and site.receptor:
        yield "execution_node.receptor", "cannot be used together with execution_node.ssh"
    if site.receptor and not site.socket:
        yield "execution_node.socket", "is required with execution_node.receptor"
