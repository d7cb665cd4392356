"""Without the toolkit's component, which otherwise brings the program that the handler runs."""

from collections.abc import Iterator

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.model.finding import Finding


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    is_needed = node.toolkit.owner == "host" and node.runtime.kind != "none"
    if is_needed and "nvidia-container-toolkit-base" not in facts.packages.installed:
        summary = "the toolkit is not installed: run the role provisioner.gpu.toolkit first"
        yield Finding("toolkit.missing", summary, "none", "installed", blocks=True)
