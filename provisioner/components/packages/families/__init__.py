"""All that differs between apt and dnf systems, behind one interface."""

from provisioner.components.families.apt import Apt
from provisioner.components.families.base import Family
from provisioner.components.families.dnf import Dnf
from provisioner.facts.model import Facts
from provisioner.inventory.model import Node


def family(node: Node, facts: Facts) -> Family:
    return (Dnf if facts.system.manager == "dnf" else Apt)(node, facts)
