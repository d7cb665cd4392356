"""Rules across the kernel's settings."""

from provisioner.components.component import BrokenRules
from provisioner.components.kernel.known_arguments import IOMMU_OFF
from provisioner.components.node import Node


def broken(node: Node) -> BrokenRules:
    turning_off = [argument for argument in node.kernel.args if argument in IOMMU_OFF]
    if node.kernel.iommu and turning_off:
        yield "kernel.args", f"has {turning_off[0]}, but kernel.iommu is on"
