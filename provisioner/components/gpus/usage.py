"""Who has the GPUs: the host's driver, virtual machines, and running processes."""

import re

from provisioner.components.facts import Facts
from provisioner.components.node import Node

# These keep a GPU open without doing anyone's work on it. The kernel cuts names to 15 characters.
_MONITORS = re.compile(
    r"nvidia-(persiste.*|smi|powerd|imex|device-p.*|gridd)|nv-(fabricmanag.*|hostengine)"
    r"|dcgm-exporter|gpu-feature-dis.*|gpu-kubelet-plu.*|nvtop"
)
OWN_DAEMONS = re.compile(r"nvidia-persiste.*|nv-fabricmanag.*")


def on_host(node: Node, facts: Facts) -> int:
    """How many GPUs the host's driver should see. A claim may have taken some for a VM."""
    if not node.hosts_virtual_machines:
        return len(facts.gpus.pci)
    return len([gpu for gpu in facts.gpus.pci if "vfio" not in gpu.driver])


def workloads(facts: Facts) -> list[str]:
    """The names of the processes that are using a GPU."""
    return sorted({name for name in facts.gpus.users.values() if not _MONITORS.fullmatch(name)})
