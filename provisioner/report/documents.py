"""The JSON documents. docs/commands.md is their contract."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from provisioner.components.finding import Finding
from provisioner.plan.plan import Change
from provisioner.status import Status

VERSION = 1


def nodes(
    statuses: Sequence[Status], changes: Callable[[Status], Sequence[Change]], log: Path | None
) -> dict[str, Any]:
    return {"version": VERSION, "nodes": {s.name: _node(s, changes(s), log) for s in statuses}}


def cluster(
    whole: Status, statuses: Sequence[Status], changes: Callable[[Status], Sequence[Change]]
) -> dict[str, Any]:
    return {**nodes(statuses, changes, None), "cluster": _node(whole, changes(whole), None)}


def _node(status: Status, changes: Sequence[Change], log: Path | None) -> dict[str, Any]:
    forecast, failure = status.plan.forecast, status.failure
    return {
        "state": status.state,
        "changes": [{**change.described(), "diff": change.fix.diff()} for change in changes],
        "findings": [_finding(finding) for finding in status.findings],
        "forecast": None if forecast is None else str(forecast),
        "error": failure
        and {"step": failure.step, "cause": failure.cause, "log": log and str(log)},
    }


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "id": finding.id,
        "severity": finding.severity,
        "summary": finding.summary,
        "observed": finding.observed,
        "wanted": finding.wanted,
        "disruption": str(finding.disruption) if finding.fix else None,
    }
