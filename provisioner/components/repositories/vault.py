"""The vault, to which Rocky and AlmaLinux move a minor release once the next one is out."""

from typing import Literal

from provisioner.catalog import operator
from provisioner.components.node import Node
from provisioner.packaging import distributions
from provisioner.packaging.distributions import Distribution


def setting(node: Node, distribution: Distribution) -> bool | Literal["auto"]:
    """What the inventory says of this distribution's vault."""
    switches = {"rocky_vault": node.rocky.vault, "almalinux_vault": node.almalinux.vault}
    return switches[distribution.vault_name]


def needs_vault(node: Node) -> bool:
    """Whether the node will need its vault, as far as the inventory tells."""
    distribution = distributions.find(node.os or "")
    if not (distribution and distribution.vault_url):
        return False
    stated = setting(node, distribution)
    if stated != "auto":
        return stated
    minor = (node.os or "").partition(".")[2]
    # Both follow RHEL's minor releases within days.
    return bool(minor) and int(minor) < operator.CURRENT_ROCKY[distribution.version]
