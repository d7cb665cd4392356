"""The fleet's state as a file for node_exporter's textfile collector."""

import time
from collections.abc import Sequence
from typing import get_args

from provisioner.model.finding import Impact
from provisioner.status import State, Status


def text(statuses: Sequence[Status], seconds: float) -> str:
    """Names and ids have no character that a label would need escaped."""
    findings = sorted({(s.name, f.id, f.severity) for s in statuses for f in s.findings})
    metrics: dict[tuple[str, str], list[tuple[str, float]]] = {
        ("node_state", "1 for the state that the node is in."): [
            (f'{{node="{status.name}",state="{state}"}}', status.state == state)
            for status in statuses
            for state in get_args(State)
        ],
        ("node_impact", "1 for the impact of the node's worst error."): [
            (f'{{node="{status.name}",impact="{impact}"}}', status.impact is impact)
            for status in statuses
            for impact in reversed(Impact)
        ],
        ("finding", "1 for each finding of a node."): [
            ('{{node="{}",id="{}",severity="{}"}}'.format(*finding), 1) for finding in findings
        ],
        ("repairs", "Changes that the last run made."): [("", sum(len(s.done) for s in statuses))],
        ("last_run_timestamp_seconds", "When the last run ended."): [("", int(time.time()))],
        ("last_run_duration_seconds", "How long it took."): [("", round(seconds, 1))],
    }
    lines = []
    for (name, meaning), samples in metrics.items():
        lines += [f"# HELP provisioner_{name} {meaning}", f"# TYPE provisioner_{name} gauge"]
        lines += [f"provisioner_{name}{labels} {value + 0}" for labels, value in samples]
    return "\n".join(lines) + "\n"
