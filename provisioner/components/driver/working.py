"""For roles that need a working driver, and leave it to the driver's own role."""

from collections.abc import Iterator

from provisioner.components.driver import outage
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.model.finding import Finding


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    if node.driver.owner not in ("host", "external"):
        return
    if facts.driver.library is None:
        summary = "no NVIDIA driver is installed: run the role provisioner.gpu.driver first"
        yield Finding("driver.missing", summary, "none", "a driver", blocks=True)
    else:
        yield from outage.unreported(node, facts, ())
