"""history, pause and resume: the commands that go only to a node's journal."""

from collections.abc import Iterator
from typing import Any

from provisioner.cli.loading import print_json, refuse
from provisioner.cli.options import Options
from provisioner.cli.session import OUT, Session, connected, refuse_if_all_lack_secrets
from provisioner.engine.calls import Call, History, Pause
from provisioner.engine.events import Outcome
from provisioner.inventory.errors import Problem
from provisioner.inventory.names import compress
from provisioner.report.text import bounded, bounded_document


def _ask(session: Session, call: Call) -> dict[str, Outcome]:
    outcomes = session.survey.engine.call({status.node: call for status in session.statuses})
    refuse_if_all_lack_secrets(session.options, [each.failure for each in outcomes.values()])
    return outcomes


def _finish(
    options: Options, outcomes: dict[str, Outcome], nodes: dict[str, Any], lines: list[str]
) -> int:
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
    return int(bool(failures))


def history(options: Options, last: int) -> int:
    with connected(options) as session:
        outcomes = _ask(session, History())
    nodes = {
        n: {"entries": o.reply["entries"][-last:]} for n, o in outcomes.items() if not o.failure
    }
    lines = [line for name, own in nodes.items() for line in _story(name, own["entries"])]
    return _finish(options, outcomes, nodes, lines)


def _story(name: str, entries: list[dict[str, Any]]) -> Iterator[str]:
    yield name + "  nothing was ever done here by this tool" * (not entries)
    for entry in entries:
        outcome = {"started": "cut off, or still going"}.get(entry["outcome"], entry["outcome"])
        who = f"{entry.get('command', 'apply')} by {entry['owner']}"
        yield f"  {entry['started']}  {who}, inventory {entry['inventory'][:12]}: {outcome}"
        for change in entry["changes"]:
            yield f"    [{change['disruption']}] {change['summary']}"
            yield from (f"      {line}" for line in change.get("diff", ()))


def pause(options: Options, reason: str | None) -> int:
    """Without a reason, resume."""
    if reason is not None and not reason.strip():
        refuse(options, Problem(0, "--reason", "must say why"))
    with connected(options) as session:
        identity, summary = session.survey.identity, f"pause: {reason}" if reason else "resume"
        entry = {
            "run": identity.token,
            "owner": identity.owner,
            "inventory": session.inventory.digest,
            "command": "pause" if reason else "resume",
            "changes": [{"summary": summary, "disruption": "safe", "findings": []}],
        }
        outcomes = _ask(session, Pause(entry, reason))
    done = [name for name, outcome in outcomes.items() if not outcome.failure]
    lines = [f"{compress(done)}  {'paused' if reason else 'not paused'}"] if done else []
    return _finish(options, outcomes, {name: {"paused": bool(reason)} for name in done}, lines)
