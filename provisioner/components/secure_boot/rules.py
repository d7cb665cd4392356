"""Rules across the settings of the serial console and of the fleet key."""

from provisioner.components.component import BrokenRules
from provisioner.components.node import Node


def broken(node: Node) -> BrokenRules:
    console = node.secure_boot.console
    if console.ipmi.address:
        if console.command:
            yield (
                "secure_boot.console.command",
                "cannot be used with secure_boot.console.ipmi.address",
            )
        if not console.ipmi.user:
            yield "secure_boot.console.ipmi.user", "is required with the BMC's address"
        if not console.ipmi.password:
            yield "secure_boot.console.ipmi.password", "is required with the BMC's address"
    signing = node.secure_boot.signing
    if signing.key and not signing.certificate:
        yield "secure_boot.signing.certificate", "is required with secure_boot.signing.key"
