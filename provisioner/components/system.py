"""Whether the tool may work on this node at all."""

from collections.abc import Iterator

from provisioner.catalog.systems import MACHINES, SYSTEMS, find
from provisioner.components.finding import Finding
from provisioner.facts.model import Facts
from provisioner.inventory.model import Node


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    if not find(facts.os) or facts.machine not in MACHINES:
        observed = f"{facts.os} on {facts.machine}"
        wanted = f"{', '.join(SYSTEMS)}, on {' or '.join(MACHINES)}"
        summary = f"{observed} is not supported, so nothing is changed. Supported: {wanted}"
        yield Finding("system.unsupported", summary, observed, wanted, blocks=True)
    elif node.os and not f"{facts.os}.".startswith(f"{node.os}."):
        summary = f"runs {facts.os}, but the inventory says {node.os}: is this the right machine?"
        yield Finding("system.os", summary, facts.os, node.os, blocks=True)
    elif not facts.pci:
        summary = "no NVIDIA GPU is on the PCI bus, so nothing is changed"
        yield Finding("gpus.none", summary, "0", str(node.gpus.count or "1 or more"), blocks=True)
    elif lock := facts.lock:
        until = "its package work ends" if lock.working else "it ends or its lock expires"
        summary = f"another run holds the node ({lock.owner}): try again when {until}"
        observed = f"{lock.owner}, for up to {lock.remaining} s more"
        yield Finding("lock.held", summary, observed, "no lock", blocks=True, waits=True)
