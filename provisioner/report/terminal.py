"""Findings, plans and summaries for a person. Nodes that have the same rows are shown once."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from provisioner.inventory.names import compress
from provisioner.model.order import Order
from provisioner.plan.plan import Change
from provisioner.report.census import driver_census
from provisioner.report.folding import Group, grouped
from provisioner.report.order import rows as rows_of_order
from provisioner.report.remedies import unchanged
from provisioner.report.rows import Row, Rows
from provisioner.report.text import bounded, printable, shortened
from provisioner.status import State, Status, worst_first

_STATE_STYLES: dict[State, str] = {
    "ok": "green",
    "changed": "green",
    "drifted": "yellow",
    "waiting": "cyan",
    "failed": "red",
    "unreachable": "red",
}
_DOWN_STYLE = "bold red"
# A longer label pushes its own text along, and not that of every row.
_MAX_LABEL_WIDTH = 38
_MAX_REASON_LINES = 10
_MAX_NAMES_WIDTH = 200


class Terminal:
    def __init__(
        self,
        console: Console,
        log: Path | None = None,
        whole: Status | None = None,
        out_of_service: Mapping[str, str] | None = None,
    ) -> None:
        """`whole` is the one among the statuses that stands for the cluster."""
        self.console = console
        self._cluster = whole
        self._out_of_service = out_of_service or {}
        self._rows = Rows(log, whole)

    def findings(self, statuses: Sequence[Status], command: str, acknowledge: str = "") -> None:
        """`command` and `acknowledge` are how the user would run those two on this inventory."""
        groups = self._grouped(statuses, self._rows.checked)
        for members, rows in groups:
            limit = f"--limit {shlex.quote(_names(members))}"
            words = [command] if members[0] is self._cluster else [command, limit]
            if level := members[0].plan.forecast:
                words += ["--allow", str(level)]
            rows += self._rows.fix(members[0], " ".join(words))
            if acknowledge:
                closing = f"{acknowledge} {limit} --reason TEXT"
                rows += self._rows.acknowledgement(members[0], closing)
        self._print(groups)
        self._totals(statuses)

    def census(self, statuses: Sequence[Status]) -> None:
        if statuses:
            self.console.print(Text(printable(driver_census(statuses))))

    def plan(self, statuses: Sequence[Status], *, whole: bool) -> None:
        """Unless `whole`, long diffs are cut."""
        self._print(self._grouped(statuses, lambda status: self._rows.planned(status, whole)))
        self._totals(statuses)

    def order(self, order: Order) -> None:
        if order.is_trivial:
            return
        rows = list(rows_of_order(order))
        self.console.print(Text("\nOrder of turns", "bold"))
        for row in rows:
            self._print_row(row, max(len(each.label) for each in rows))

    def rendered(self, passes: Mapping[Status, Sequence[Change]]) -> None:
        self._print(self._grouped(passes, lambda each: self._rows.rendered(each, passes[each])))

    def remediated(self, statuses: Sequence[Status]) -> None:
        self._print(self._grouped(statuses, self._rows.repaired))
        self._totals(statuses)

    def applied(self, statuses: Sequence[Status]) -> None:
        self._print(self._grouped(statuses, self._rows.applied))
        self._totals(statuses)
        self._why_unchanged(statuses)

    def _grouped(
        self, statuses: Iterable[Status], rows: Callable[[Status], Iterable[Row]]
    ) -> list[Group]:
        return grouped(statuses, rows, self._cluster)

    def _print(self, groups: Sequence[Group]) -> None:
        widths = [len(row.label) for _, rows in groups for row in rows]
        width = max((each for each in widths if each <= _MAX_LABEL_WIDTH), default=0)
        for members, rows in groups:
            state = members[0].state
            heading = Text.assemble((_names(members), "bold"), "  ", (state, _STATE_STYLES[state]))
            if members[0].is_down:
                heading.append("  DOWN", _DOWN_STYLE)
            self.console.print(heading)
            for row in rows:
                self._print_row(row, width)

    def _print_row(self, row: Row, width: int) -> None:
        """Further lines are indented, so that no text from a node can pass for a heading."""
        indent = " " * (width + 4)
        lines = (printable(row.text) if row.is_verbatim else bounded(row.text)).split("\n")
        if self.console.is_terminal and not row.is_verbatim:
            room = max(self.console.width - len(indent), 40)
            lines = [part for line in lines for part in self._wrapped(line, room)]
        body = f"\n{indent}".join(lines)
        self.console.print(Text.assemble("  ", (row.label.ljust(width), row.style), "  ", body))

    def _wrapped(self, line: str, room: int) -> list[str]:
        """An indented line is a command to copy, and stays whole."""
        if line.startswith("  "):
            return [line]
        return [part.plain for part in Text(line).wrap(self.console, room)]

    def _list_out_of_service(self) -> None:
        names = defaultdict(list)
        for name, reason in self._out_of_service.items():
            names[reason].append(name)
        for reason, own in names.items():
            self.console.print(
                Text.assemble((compress(own), "bold"), "  ", ("out of service", "dim"))
            )
            self._print_row(Row("reason", "dim", reason), len("reason"))

    def _totals(self, statuses: Sequence[Status]) -> None:
        self._list_out_of_service()
        nodes = [status for status in statuses if status is not self._cluster]
        if not nodes:
            return
        counts = Counter(status.state for status in nodes)
        parts = [
            Text(f"{counts[state]} {state}", style)
            for state, style in _STATE_STYLES.items()
            if counts[state]
        ]
        noun = "node" if len(nodes) == 1 else "nodes"
        line = Text.assemble(f"\n{len(nodes)} {noun}: ", Text(", ").join(parts))
        if down := [status for status in nodes if status.is_down]:
            names = shortened(_names(down), _MAX_NAMES_WIDTH)
            line.append("; ").append(f"{len(down)} down ({names})", _DOWN_STYLE)
        if self._cluster and self._cluster.is_down:
            line.append("; ").append("GPU work is down across the cluster", _DOWN_STYLE)
        self.console.print(line)

    def _why_unchanged(self, statuses: Sequence[Status]) -> None:
        """The last lines of an `apply` that left nodes as it found them."""
        reasons = defaultdict(list)
        for status in worst_first(statuses):
            why = unchanged(status, self._cluster)
            if why and why.reason != "converged":
                reasons[bounded(why.summary).partition("\n")[0]].append(status)
        has_changed = any(status.done or status.was_recovered for status in statuses)
        if not reasons:
            if not has_changed:
                self.console.print(Text("Nothing was changed: everything matches the inventory."))
            return
        # A step that fails on a node which was reached may have done a part of its work.
        may_be_half_done = any(
            status.failure and status.is_assessed and not status.done for status in statuses
        )
        heading = "No change was completed" if may_be_half_done else "Nothing was changed"
        self.console.print(Text(f"{heading} on these:" if has_changed else f"{heading}:", "bold"))
        for reason, members in list(reasons.items())[:_MAX_REASON_LINES]:
            self.console.print(Text(f"  {shortened(_names(members), _MAX_NAMES_WIDTH)}: {reason}"))
        if len(reasons) > _MAX_REASON_LINES:
            self.console.print(
                Text(f"  and {len(reasons) - _MAX_REASON_LINES} more reasons, above")
            )


def _names(statuses: Iterable[Status]) -> str:
    return compress(status.name for status in statuses)
