"""The JSON documents. docs/commands.md is their contract."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from provisioner.model.finding import Finding
from provisioner.plan.plan import Change
from provisioner.report.remedies import unchanged
from provisioner.report.text import bounded_document
from provisioner.status import Status

VERSION = 1
Changes = Callable[[Status], Sequence[Change]]


def nodes(
    statuses: Sequence[Status], changes: Changes, log: Path | None, applied: bool = False
) -> dict[str, Any]:
    """`applied` says that this is the result of an `apply`."""
    described = {s.name: _node(s, changes(s), log, applied, None) for s in statuses}
    return {"version": VERSION, "nodes": described}


def cluster(
    whole: Status, statuses: Sequence[Status], changes: Changes, applied: bool = False
) -> dict[str, Any]:
    return {
        "version": VERSION,
        "nodes": {s.name: _node(s, changes(s), None, applied, whole) for s in statuses},
        "cluster": _node(whole, changes(whole), None, applied, whole),
    }


def _node(
    status: Status, changes: Sequence[Change], log: Path | None, applied: bool, whole: Status | None
) -> Any:
    forecast, failure, impact = status.plan.forecast, status.failure, status.impact
    why = unchanged(status, whole) if applied else None
    return bounded_document(
        {
            "state": status.state,
            "impact": None if impact is None else str(impact),
            "changes": [{**change.described(), "diff": change.fix.diff()} for change in changes],
            "findings": [_finding(finding) for finding in status.findings],
            "forecast": None if forecast is None else str(forecast),
            "error": failure
            and {"step": failure.step, "cause": failure.cause, "log": log and str(log)},
            "unchanged": why and asdict(why),
        }
    )


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "id": finding.id,
        "severity": finding.severity,
        "impact": str(finding.impact),
        "gpus": finding.gpus,
        "summary": finding.summary,
        "observed": finding.observed,
        "wanted": finding.wanted,
        "disruption": str(finding.disruption) if finding.fix else None,
    }
