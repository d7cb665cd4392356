"""All that differs between apt and dnf systems, behind one interface."""

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages.families.apt import Apt
from provisioner.components.packages.families.base import Family
from provisioner.components.packages.families.dnf import Dnf


def family(node: Node, facts: Facts) -> Family:
    if facts.distribution.manager == "dnf":
        return Dnf(node, facts)
    return Apt(node, facts)
