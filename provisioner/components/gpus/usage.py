"""Who has the GPUs: the host's driver, virtual machines, and running processes."""

import re

from provisioner.catalog.gpus import on_baseboard
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.remote.gpu_users import jobs

OWN_DAEMONS = re.compile(r"nvidia-persiste.*|nv-fabricmanag.*")


def on_host(node: Node, facts: Facts) -> int:
    """How many GPUs the host's driver should see. A claim may have taken some for a VM."""
    if not node.hosts_virtual_machines:
        return len(facts.gpus.pci)
    return len([gpu for gpu in facts.gpus.pci if "vfio" not in gpu.driver])


def expected_on_bus(node: Node, facts: Facts) -> int:
    """`gpus.count` or else the most GPUs that the node has had, or that its baseboard carries."""
    gpus = facts.gpus
    if node.gpus.count or not gpus.pci:
        return node.gpus.count or 0
    on_board = on_baseboard(gpus.pci[0].device, len(gpus.pci), gpus.nvswitches, gpus.nvlink5)
    return max(len(facts.host.journal.gpus), on_board or 0)


def why_not_the_hosts(node: Node) -> str | None:
    """Why the host cannot give its GPUs settings of their own, for an error in the inventory."""
    if node.driver.owner in ("operator", "guest"):
        return f"needs a driver on the host, but driver.owner is {node.driver.owner}"
    if node.hosts_virtual_machines:
        return "would be lost whenever cluster.sandbox: kubevirt hands a GPU to a virtual machine"
    return None


def has_lost_its_driver(facts: Facts) -> bool:
    """The host's driver has been removed, so nothing on the host can change a GPU's settings."""
    return facts.driver.library is None and not facts.gpus.answering


def answering(node: Node, facts: Facts) -> int:
    """How many GPUs give the sign of life that the host can expect of them."""
    if node.driver.owner in ("operator", "guest"):
        # The host has no driver of its own, so the bus is all that can answer.
        return sum(gpu.on_bus for gpu in facts.gpus.pci)
    passed_through = len(facts.gpus.pci) - on_host(node, facts)
    return len(facts.gpus.answering) + passed_through


def workloads(facts: Facts) -> list[str]:
    """The names of the processes that are using a GPU."""
    return jobs(facts.gpus.users.values())
