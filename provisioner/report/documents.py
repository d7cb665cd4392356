"""The JSON documents. docs/commands.md is their contract."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from provisioner.components.packages.fixes import Transact
from provisioner.model.finding import Finding
from provisioner.model.order import Order
from provisioner.plan.plan import Change
from provisioner.report.gpus import gpus_of
from provisioner.report.order import document as document_of_order
from provisioner.report.remedies import unchanged
from provisioner.report.text import bounded_document
from provisioner.status import Status

VERSION = 1
# Picks the changes to list for a node: those that are planned, or those that were made.
Changes = Callable[[Status], Sequence[Change]]


def nodes(
    statuses: Sequence[Status],
    changes: Changes,
    log: Path | None,
    applied: bool = False,
    out_of_service: Mapping[str, str] | None = None,
    order: Order | None = None,
) -> dict[str, Any]:
    """`applied` says that this is the result of an `apply`. Only `plan` has an `order`."""
    described = {
        status.name: {
            **_node(status, changes(status), log, applied, None),
            "versions": _versions(status),
            "gpus": _gpus(status),
        }
        for status in statuses
    }
    return {
        "version": VERSION,
        "nodes": described,
        "out_of_service": bounded_document(dict(out_of_service or {})),
        **({"order": document_of_order(order)} if order else {}),
    }


def cluster(
    whole: Status,
    statuses: Sequence[Status],
    changes: Changes,
    applied: bool = False,
    out_of_service: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """`whole` is the status that stands for the cluster itself."""
    return {
        "version": VERSION,
        "nodes": {
            status.name: _node(status, changes(status), None, applied, whole) for status in statuses
        },
        "cluster": _node(whole, changes(whole), None, applied, whole),
        "out_of_service": bounded_document(dict(out_of_service or {})),
    }


def _node(
    status: Status, changes: Sequence[Change], log: Path | None, applied: bool, whole: Status | None
) -> Any:
    forecast = status.plan.forecast
    impact = status.impact
    why = unchanged(status, whole) if applied else None
    return bounded_document(
        {
            "state": status.state,
            "impact": None if impact is None else str(impact),
            "changes": [_change(change) for change in changes],
            "findings": [_finding(finding) for finding in status.findings],
            "forecast": None if forecast is None else str(forecast),
            "error": _error(status, log),
            "unchanged": asdict(why) if why else None,
        }
    )


def _change(change: Change) -> dict[str, Any]:
    described = {**change.described(), "diff": change.fix.diff()}
    if isinstance(change.fix, Transact) and change.fix.moves:
        described["packages"] = [asdict(move) for move in change.fix.moves]
    return described


def _versions(status: Status) -> Any:
    versions = status.versions
    return bounded_document(vars(versions)) if versions else None


def _gpus(status: Status) -> Any:
    return [bounded_document(vars(gpu)) for gpu in gpus_of(status)]


def _error(status: Status, log: Path | None) -> dict[str, Any] | None:
    if not status.failure:
        return None
    return {
        "step": status.failure.step,
        "cause": status.failure.cause,
        "log": str(log) if log else None,
    }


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
