"""Without the driver's component, nothing else would say why the daemon is not started."""

from collections.abc import Iterator

from provisioner.components.driver import working
from provisioner.components.facts import Facts
from provisioner.components.imex import dra
from provisioner.components.node import Node
from provisioner.model.finding import Finding


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    if node.imex.domain and dra.host_runs_daemon(node):
        yield from working.assess(node, facts)
