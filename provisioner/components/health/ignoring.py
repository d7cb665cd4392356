"""What `health.ignore` does to a finding."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from provisioner.components.node import Node
from provisioner.model.finding import Disruption, Finding, Impact


def unless_ignored(node: Node, findings: Iterable[Finding]) -> Iterator[Finding]:
    """An ignored error becomes a warning, with no repair. An ignored warning is left out."""
    for finding in findings:
        if finding.id not in node.health.ignore:
            yield finding
        elif finding.severity == "error":
            yield replace(
                finding,
                severity="warning",
                impact=min(finding.impact, Impact.AT_RISK),
                fix=None,
                disruption=Disruption.SAFE,
                unknown=False,
            )
