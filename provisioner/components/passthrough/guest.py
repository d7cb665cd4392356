"""A node whose GPUs belong to its guests, as with Edera: no driver on the host has any of them."""

from collections.abc import Iterator
from dataclasses import replace

from provisioner.components.boot import reboot
from provisioner.components.driver.removal import no_host_driver
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.model.finding import Finding, Later


def assess(node: Node, facts: Facts) -> Iterator[Finding | Later]:
    if node.driver.owner != "guest":
        return
    removal = list(no_host_driver(facts, "which keeps the GPUs from the guests"))
    yield from removal
    silent = tuple(gpu.address for gpu in facts.gpus.pci if not gpu.on_bus)
    if silent:
        wedged = ", ".join(silent)
        summary = f"GPU {wedged} does not answer, as after a guest's crash: only a reboot helps"
        finding = Finding("gpus.wedged", summary, wedged, "answering", gpus=silent)
        yield reboot.when_safe(node, facts, finding)
    # Xen's pciback is how a guest holds a device.
    for name in sorted({gpu.driver for gpu in facts.gpus.pci} - {"", "pciback"}):
        addresses = tuple(gpu.address for gpu in facts.gpus.pci if gpu.driver == name)
        summary = f"GPU {', '.join(addresses)} is bound to {name}, so no guest can have it"
        bound = Finding("gpus.bound", summary, name, "no driver", gpus=addresses)
        if name not in ("nvidia", "nouveau", "nova_core", "NovaCore"):
            cure = "remove what binds it (modprobe.d, a kernel argument or driverctl)"
            yield replace(bound, summary=f"{summary}: {cure}")
        elif not removal:
            yield reboot.when_safe(node, facts, bound)
