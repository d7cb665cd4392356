"""The fleet's state as a file for node_exporter's textfile collector."""

import time
from collections.abc import Sequence
from typing import get_args

from provisioner.model.finding import Impact
from provisioner.status import State, Status

# The labels of one sample, and its value.
_Sample = tuple[dict[str, str], float]


def text(statuses: Sequence[Status], seconds: float) -> str:
    """`seconds` is how long the run took."""
    states: list[_Sample] = []
    impacts: list[_Sample] = []
    for status in statuses:
        for state in get_args(State):
            states.append(({"node": status.name, "state": state}, int(status.state == state)))
        for impact in reversed(Impact):
            labels = {"node": status.name, "impact": str(impact)}
            impacts.append((labels, int(status.impact is impact)))
    repairs = sum(len(status.done) for status in statuses)
    gauges = [
        _gauge("node_state", "1 for the state that the node is in.", states),
        _gauge("node_impact", "1 for the impact of the node's worst error.", impacts),
        _gauge("finding", "1 for each finding of a node.", _findings(statuses)),
        _gauge("repairs", "Changes that the last run made.", [({}, repairs)]),
        _gauge("last_run_timestamp_seconds", "When the last run ended.", [({}, int(time.time()))]),
        _gauge("last_run_duration_seconds", "How long it took.", [({}, round(seconds, 1))]),
    ]
    return "".join(gauges)


def _findings(statuses: Sequence[Status]) -> list[_Sample]:
    # A node may have two findings with one id, but a series must not be listed twice.
    distinct = {
        (status.name, finding.id, finding.severity)
        for status in statuses
        for finding in status.findings
    }
    return [
        ({"node": node, "id": id, "severity": severity}, 1)
        for node, id, severity in sorted(distinct)
    ]


def _gauge(name: str, meaning: str, samples: list[_Sample]) -> str:
    metric = f"provisioner_{name}"
    lines = [f"# HELP {metric} {meaning}\n", f"# TYPE {metric} gauge\n"]
    for labels, value in samples:
        # Names and ids have no character that would need escaping in a label.
        pairs = ",".join(f'{label}="{content}"' for label, content in labels.items())
        series = f"{metric}{{{pairs}}}" if labels else metric
        lines.append(f"{series} {value}\n")
    return "".join(lines)
