"""pause, resume and acknowledge: call each node, print, and return the exit code."""

from collections.abc import Iterator, Sequence
from typing import Any

from provisioner.cli.options import Options
from provisioner.cli.problems import print_json, refuse
from provisioner.cli.session import OUT, Session, connected, refuse_if_all_lack_secrets, surveyed
from provisioner.engine.calls import Call, Pause
from provisioner.engine.events import Outcome
from provisioner.inventory.errors import Problem
from provisioner.inventory.names import compress
from provisioner.model.finding import Finding
from provisioner.report.text import bounded, bounded_document
from provisioner.rollout.nodes.acknowledging import Acknowledged, acknowledge_faults, faults_of


def call_every_node(session: Session, call: Call) -> dict[str, Outcome]:
    outcomes = session.engine.call({status.node: call for status in session.statuses})
    refuse_if_all_lack_secrets(session.options, [each.failure for each in outcomes.values()])
    return outcomes


def report_outcomes(
    options: Options, outcomes: dict[str, Outcome], nodes: dict[str, Any], lines: list[str]
) -> int:
    """Print `nodes` as JSON, or else `lines`, after adding the nodes that failed to both."""
    failures = {name: outcome.failure for name, outcome in outcomes.items() if outcome.failure}
    for name, failure in failures.items():
        nodes[name] = {"error": {"step": failure.step, "cause": failure.cause}}
        lines.append(f"{name}  failed: {failure.cause}")
    if options.as_json:
        described = {name: bounded_document({"error": None, **nodes[name]}) for name in outcomes}
        print_json({"version": 1, "nodes": described})
    else:
        # Further lines are indented, so that no text from a node can pass for another node's.
        OUT.out("\n".join(bounded(line).replace("\n", "\n        ") for line in lines))
    return 1 if failures else 0


def _require_reason(options: Options, reason: str) -> None:
    if not reason.strip():
        refuse(options, Problem(0, "--reason", "must say why"))


def _entry(session: Session, command: str, reason: str | None) -> dict[str, Any]:
    summary = f"{command}: {reason}" if reason else command
    return {
        "run": session.identity.token,
        "owner": session.identity.owner,
        "inventory": session.inventory.digest,
        "command": command,
        "changes": [{"summary": summary, "disruption": "safe", "findings": []}],
    }


def pause(options: Options, reason: str) -> int:
    _require_reason(options, reason)
    return _set_pause(options, reason)


def resume(options: Options) -> int:
    return _set_pause(options, None)


def _set_pause(options: Options, reason: str | None) -> int:
    with connected(options) as session:
        entry = _entry(session, "pause" if reason else "resume", reason)
        outcomes = call_every_node(session, Pause(entry, reason))
    done = [name for name, outcome in outcomes.items() if not outcome.failure]
    lines = [f"{compress(done)}  {'paused' if reason else 'not paused'}"] if done else []
    return report_outcomes(
        options, outcomes, {name: {"paused": bool(reason)} for name in done}, lines
    )


def acknowledge(options: Options, reason: str) -> int:
    _require_reason(options, reason)
    with surveyed(options) as session:
        sick = [status.name for status in session.statuses if faults_of(status)]
        if len(sick) > 1 and not options.limit:
            cause = f"must name the nodes that were dealt with, since {compress(sick)} have faults"
            refuse(options, Problem(0, "--limit", cause))
        entry = _entry(session, "acknowledge", reason)
        results = acknowledge_faults(session.engine, session.survey, session.statuses, entry)
    outcomes = {name: Outcome(failure=result.failure) for name, result in results.items()}
    done = {name: result for name, result in results.items() if not result.failure}
    nodes = {
        name: {"closed": _ids(result.closed), "remaining": _ids(result.remaining)}
        for name, result in done.items()
    }
    return report_outcomes(options, outcomes, nodes, list(_acknowledged_lines(done)))


def _ids(findings: Sequence[Finding]) -> list[str]:
    return sorted({finding.id for finding in findings})


def _acknowledged_lines(results: dict[str, Acknowledged]) -> Iterator[str]:
    if without := [name for name, each in results.items() if not (each.closed or each.remaining)]:
        yield f"{compress(without)}  no fault to acknowledge"
    for name, result in results.items():
        if result.closed:
            yield f"{name}  closed: {', '.join(_ids(result.closed))}"
        for finding in result.remaining:
            yield f"{name}  still reported: {finding.id}: {finding.headline}"
        if result.is_kept_out:
            yield f"{name}  still out of service: `provisioner apply` returns it"
