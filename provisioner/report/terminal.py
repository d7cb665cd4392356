"""Findings, plans and summaries for a person. Nodes with the same story are shown once."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from provisioner.components.finding import Disruption, Finding
from provisioner.inventory.names import compress
from provisioner.plan.plan import Change
from provisioner.report.text import printable
from provisioner.status import State, Status

_STYLES: dict[State, str] = {
    "ok": "green",
    "changed": "green",
    "drifted": "yellow",
    "waiting": "cyan",
    "failed": "red",
    "unreachable": "red",
}
_LEVELS = {Disruption.SAFE: "green", Disruption.RESTART: "yellow", Disruption.REBOOT: "red"}
_LABEL_WIDTH = 24
_DIFF_LINES = 24

Row = tuple[str, str, str]  # a label, its style and the text beside it


class Terminal:
    def __init__(
        self, console: Console, log: Path | None = None, whole: Status | None = None
    ) -> None:
        """`whole` is the one among the statuses that stands for the cluster."""
        self.console, self.log, self._whole = console, log, whole

    def findings(self, statuses: Sequence[Status], command: str) -> None:
        """`command` is how the user would start an apply on this inventory."""
        for names, members in self._groups(statuses, self._findings):
            if (level := members[0].plan.forecast) is not None and not members[0].failure:
                allow = f" --allow {level}" if level else ""
                limit = f" --limit {shlex.quote(names)}" * (members[0] is not self._whole)
                self._row(("fix", "dim", command + limit + allow))
        self._totals(statuses)

    def plan(self, statuses: Sequence[Status], *, whole: bool) -> None:
        """Unless `whole`, long diffs are cut."""
        list(self._groups(statuses, lambda status: self._plan(status, whole)))
        self._totals(statuses)

    def rendered(self, passes: Mapping[Status, Sequence[Change]]) -> None:
        def rows(status: Status) -> Iterator[Row]:
            for change in () if status.failure else status.plan.changes:
                label = "rendered" if change in passes[status] else "left out"
                yield (
                    f"{label} [{change.disruption}]",
                    _LEVELS[change.disruption],
                    change.fix.summary(),
                )
            if status.failure or not status.plan.changes:
                yield from self._findings(status)

        list(self._groups(list(passes), rows))

    def summary(self, statuses: Sequence[Status]) -> None:
        def rows(status: Status) -> Iterator[Row]:
            yield from (("done", "green", change.fix.summary()) for change in status.done)
            yield from self._findings(status)

        list(self._groups(statuses, rows))
        self._totals(statuses)

    def _groups(
        self, statuses: Sequence[Status], rows: Callable[[Status], Iterator[Row]]
    ) -> Iterator[tuple[str, list[Status]]]:
        groups = defaultdict(list)
        for status in statuses:
            groups[status.state, tuple(rows(status)), status is self._whole].append(status)
        # The worst comes last, where the eye is.
        for key in sorted(groups, key=lambda key: list(_STYLES).index(key[0])):
            state, shown, _ = key
            names = compress(status.name for status in groups[key])
            self.console.print(Text.assemble((names, "bold"), "  ", (state, _STYLES[state])))
            for row in shown:
                self._row(row)
            yield names, groups[key]

    def _row(self, row: Row) -> None:
        label, style, text = row
        indent = " " * (_LABEL_WIDTH + 3)
        lines = printable(text).split("\n")
        if self.console.is_terminal and label not in ("fix", ""):
            room = max(self.console.width - len(indent), 40)
            lines = [part.plain for line in lines for part in Text(line).wrap(self.console, room)]
        body = f"\n{indent}".join(lines)
        self.console.print(Text.assemble("  ", (label.ljust(_LABEL_WIDTH), style), " ", body))

    def _findings(self, status: Status) -> Iterator[Row]:
        if failure := status.failure:
            yield "step", "red", failure.step
            yield "cause", "red", failure.cause
            if self.log:
                yield "log", "dim", str(self.log)
        else:
            yield from map(_finding, status.findings)

    def _plan(self, status: Status, whole: bool) -> Iterator[Row]:
        if status.failure or not status.plan.changes:
            yield from self._findings(status)
            return
        for change in status.plan.changes:
            yield f"[{change.disruption}]", _LEVELS[change.disruption], change.fix.summary()
            yield from ((f"  {r.id}", "dim", r.summary) for r in change.reasons)
            diff = change.fix.diff()
            if not whole and diff[_DIFF_LINES:]:
                diff[_DIFF_LINES:] = [f"and {len(diff) - _DIFF_LINES} more, which `plan` shows"]
            yield from (("", "", f"  {line}") for line in diff)
        for later in status.plan.later:
            yield f"[{later.disruption}] later", _LEVELS[later.disruption], later.summary
        yield from (_finding(finding) for finding in status.findings if not finding.fix)
        yield "highest disruption", "bold", str(status.plan.forecast)

    def _totals(self, statuses: Sequence[Status]) -> None:
        if not (statuses := [status for status in statuses if status is not self._whole]):
            return
        counts = Counter(status.state for status in statuses)
        parts = [
            Text(f"{counts[state]} {state}", style)
            for state, style in _STYLES.items()
            if counts[state]
        ]
        total = f"\n{len(statuses)} node{'s' * (len(statuses) != 1)}: "
        self.console.print(Text.assemble(total, Text(", ").join(parts)))


def _finding(finding: Finding) -> Row:
    if finding.severity == "warning":
        return finding.id, "dim", f"warning: {finding.summary}"
    return finding.id, "cyan" if finding.waits else "yellow", finding.summary
