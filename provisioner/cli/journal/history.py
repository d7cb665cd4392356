"""history: read each node's journal, and show the entries that were asked for."""

from collections.abc import Iterator
from datetime import datetime, time
from typing import Any

from provisioner.cli.journal.history_filter import HistoryFilter, parse_moment
from provisioner.cli.journal.run import call_every_node, report_outcomes
from provisioner.cli.options import Options
from provisioner.cli.problems import refuse
from provisioner.cli.session import connected
from provisioner.clock import SYSTEM_CLOCK
from provisioner.engine.calls import History
from provisioner.inventory.errors import Problem
from provisioner.remote.journal import MAX_ENTRIES
from provisioner.rollout.release import released_nodes


def history(
    options: Options, last: int, since: str | None, until: str | None, reason: str | None
) -> int:
    wanted = _filter(options, since, until, reason)
    with connected(options) as session:
        outcomes = call_every_node(session, History())
    nodes, lines = {}, []
    for name, outcome in outcomes.items():
        if outcome.failure:
            continue
        recorded = outcome.reply["entries"]
        matching = [entry for entry in recorded if wanted.matches(entry)]
        shown = matching[-last:]
        released = outcome.reply["released"]
        if not (released or recorded):
            released = released_nodes.who_and_when(session.inventory.nodes[name])
        nodes[name] = {
            "entries": shown,
            "matching": len(matching),
            "recorded": len(recorded),
            "released": released,
        }
        notes = [f"released by {released['owner']} at {released['when']}"] if released else []
        if recorded:
            notes += _notes_on_entries(len(shown), len(matching), len(recorded))
        elif outcome.reply["has_journal"]:
            notes.append("its journal has no entry")
        else:
            notes.append("it has no journal")
        lines.append(f"{name}  {'; '.join(notes)}".rstrip())
        lines += [line for entry in shown for line in _entry_lines(entry)]
    return report_outcomes(options, outcomes, nodes, lines)


def _filter(
    options: Options, since: str | None, until: str | None, reason: str | None
) -> HistoryFilter:
    if reason is not None and not reason.strip():
        refuse(options, Problem(0, "--reason", "must have the text to look for"))
    start = _moment(options, "--since", since, time.min)
    end = _moment(options, "--until", until, time.max)
    if start and end and start > end:
        refuse(options, Problem(0, "--since", "is later than --until, so no entry could match"))
    return HistoryFilter(start, end, reason)


def _moment(options: Options, flag: str, text: str | None, time_of_day: time) -> datetime | None:
    if text is None:
        return None
    try:
        return parse_moment(text, SYSTEM_CLOCK.now(), time_of_day)
    except ValueError as error:
        refuse(options, Problem(0, flag, str(error)))


def _notes_on_entries(shown: int, matching: int, recorded: int) -> list[str]:
    notes = []
    if not matching:
        notes.append(f"no entry matches, of {recorded} in its journal")
    if shown < matching:
        notes.append(f"the last {shown} of {matching} entries: --last shows more")
    elif recorded >= MAX_ENTRIES:
        notes.append(f"a journal keeps only its last {MAX_ENTRIES} entries")
    return notes


def _entry_lines(entry: dict[str, Any]) -> Iterator[str]:
    outcome = "cut off, or still going" if entry["outcome"] == "started" else entry["outcome"]
    who = f"{entry.get('command', 'apply')} by {entry['owner']}"
    yield f"  {entry['started']}  {who}, inventory {entry['inventory'][:12]}: {outcome}"
    if "reason" in entry:
        yield f"    reason: {entry['reason']}"
    for change in entry["changes"]:
        yield f"    [{change['disruption']}] {change['summary']}"
        for line in change.get("diff", ()):
            yield f"      {line}"
