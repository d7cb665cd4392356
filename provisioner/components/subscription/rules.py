"""Rules across the settings of a registration with Red Hat."""

from provisioner.components.component import BrokenRules
from provisioner.components.node import Node


def broken(node: Node) -> BrokenRules:
    rhel = node.rhel
    if rhel.activation_key and not rhel.org:
        yield "rhel.org", "is required with rhel.activation_key"
    if rhel.activation_key and (rhel.username or rhel.password):
        yield "rhel.activation_key", "cannot be used together with rhel.username and rhel.password"
    elif rhel.username and not rhel.password:
        yield "rhel.password", "is required for a login"
    elif rhel.password and not rhel.username:
        yield "rhel.username", "is required for a login"
