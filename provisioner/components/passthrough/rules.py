"""What passing GPUs through to a guest requires of the node's other settings."""

from provisioner.catalog.gpus import FIRST_DRA_BRANCH
from provisioner.components.component import BrokenRules
from provisioner.components.node import Node
from provisioner.packaging import versions


def broken(node: Node) -> BrokenRules:
    if node.driver.owner == "guest" and node.toolkit.owner != "none":
        yield "toolkit.owner", "must be none with driver.owner: guest"
    if not node.hosts_virtual_machines:
        return
    if node.kernel.iommu is False:
        yield "kernel.iommu", "must be on with cluster.sandbox: kubevirt"
    if node.driver.version and versions.branch(node.driver.version) < FIRST_DRA_BRANCH:
        yield (
            "driver.version",
            f"must be {FIRST_DRA_BRANCH} or later with cluster.sandbox: kubevirt",
        )
