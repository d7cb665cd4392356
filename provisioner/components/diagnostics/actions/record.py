"""The diagnostics in the node's journal. See docs/formats.md.

`gate.diagnostics` is this turn's attempt, and the next disruption or the return to service removes
it. `health.diagnostics` is the last result about the hardware, and `acknowledge` removes it.
"""

from typing import Any, Dict, Optional

from provisioner.components.diagnostics.actions.verdict import FAILED, PASSED, RUNNING, Verdict
from provisioner.remote import circumstances, journal

VERSION = 1


def attempt_named(name: str) -> Optional[Dict[str, Any]]:
    return _attempt(journal.load(), name)


def _attempt(record: Dict[str, Any], name: str) -> Optional[Dict[str, Any]]:
    attempt: Dict[str, Any] = (record.get("gate") or {}).get("diagnostics") or {}
    return attempt if attempt.get("name") == name else None


def begin(name: str, level: int) -> None:
    attempt = {"name": name, "level": level, "boot_id": circumstances.boot_id()}
    with journal.editing() as record:
        gate = record.get("gate") or {"version": VERSION}
        record["gate"] = dict(gate, diagnostics=dict(attempt, outcome=RUNNING, lines=[]))


def end(name: str, level: int, verdict: Verdict) -> None:
    with journal.editing() as record:
        attempt = _attempt(record, name)
        if attempt:
            attempt.update(outcome=verdict.outcome, lines=list(verdict.lines))
        if _replaces(last_result(record), level, verdict):
            result = {
                "version": VERSION,
                "level": level,
                "when": journal.now(),
                "outcome": verdict.outcome,
                "lines": list(verdict.lines),
                "gpus": list(verdict.gpus),
            }
            record["health"] = dict(record.get("health") or {}, diagnostics=result)


def last_result(record: Dict[str, Any]) -> Optional[Dict[str, Any]]:
    return (record.get("health") or {}).get("diagnostics")


def _replaces(last: Optional[Dict[str, Any]], level: int, verdict: Verdict) -> bool:
    """A pass does not refute a failure in tests that it has not made."""
    if verdict.outcome == PASSED:
        return not (last and last["outcome"] == FAILED and last["level"] > level)
    return verdict.outcome == FAILED
