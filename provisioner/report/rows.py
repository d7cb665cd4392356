"""What the terminal says of one node, as rows of a label and a text. What is down comes first."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from provisioner.model.finding import Disruption, Finding, Impact, Trait
from provisioner.plan.plan import Change
from provisioner.report.remedies import ids, named, needs_service, remedies, unchanged
from provisioner.report.text import bounded
from provisioner.status import Status

_DISRUPTION_STYLES = {
    Disruption.SAFE: "green",
    Disruption.RESTART: "yellow",
    Disruption.REBOOT: "red",
}
_IMPACT_STYLES = {Impact.DOWN: "bold red", Impact.AT_RISK: "yellow", Impact.DRIFT: "default"}
_MAX_DIFF_LINES = 24


class Row(NamedTuple):
    label: str
    style: str  # of the label
    text: str
    is_verbatim: bool = False  # it is for copying, so it is neither wrapped nor cut
    has_particulars: bool = False  # such as addresses and times, which the same trouble varies in


class Rows:
    """Has one method for each command's report."""

    def __init__(self, log: Path | None, cluster: Status | None) -> None:
        self._log = log
        self._cluster = cluster

    def checked(self, status: Status) -> Iterator[Row]:
        yield from map(_finding, status.outages)
        yield from self._failure_or_lesser_findings(status)
        yield from self._what_apply_leaves(status)

    def planned(self, status: Status, whole: bool) -> Iterator[Row]:
        """Unless `whole`, long diffs are cut."""
        if status.failure or not status.plan.changes:
            yield from self.checked(status)
            return
        yield from map(_finding, status.outages)
        for change in status.plan.changes:
            yield from _change(change, whole)
        for later in status.plan.later:
            yield Row(
                f"[{later.disruption}] later", _DISRUPTION_STYLES[later.disruption], later.summary
            )
        yield from (_finding(f) for f in status.findings if not f.fix and not f.is_outage)
        yield from self._what_apply_leaves(status)
        yield Row("highest disruption", "bold", str(status.plan.forecast))

    def rendered(self, status: Status, written: Sequence[Change]) -> Iterator[Row]:
        if status.failure or not status.plan.changes:
            yield from self.checked(status)
            return
        yield from map(_finding, status.outages)
        for change in status.plan.changes:
            verb = "rendered" if change in written else "left out"
            level = change.disruption
            yield Row(f"{verb} [{level}]", _DISRUPTION_STYLES[level], change.fix.summary())

    def repaired(self, status: Status) -> Iterator[Row]:
        yield from map(_finding, status.outages)
        yield from (_summary("done", "green", change) for change in status.done)
        if status.was_recovered:
            yield Row("done", "green", "finish an earlier run's turn, and return it to service")
        yield from self._failure_or_lesser_findings(status)
        yield from self._what_apply_leaves(status)

    def applied(self, status: Status) -> Iterator[Row]:
        why = unchanged(status, self._cluster)
        if why is None or why.reason in ("converged", "failed"):
            yield from self.repaired(status)
            return
        # What held the node back is left out here, because the last row quotes it.
        yield from (
            _finding(f) for f in status.findings if f is not status.wait_reason or f.is_outage
        )
        if why.reason == "waiting":
            yield from self._what_apply_leaves(status)
        yield Row("unchanged", "bold", why.summary, has_particulars=True)

    def fix(self, status: Status, command: str) -> Iterator[Row]:
        """The hint of `check`, which says what it covers unless that is everything."""
        found = remedies(status, self._cluster)
        if status.failure or not found.repairable:
            return
        if found.is_partial:
            text = f"for {_told_apart(found.repairable, status)} only:"
            yield Row("partial fix", "dim", text, has_particulars=True)
            yield Row("", "", command, is_verbatim=True)
        else:
            yield Row("fix", "dim", command, is_verbatim=True)

    def acknowledgement(self, status: Status, command: str) -> Iterator[Row]:
        """The hint of `check` for a fault that has reached the end of the ladder of repairs."""
        if not status.failure and needs_service(status):
            yield Row("service", "dim", "have the hardware serviced, and then run:")
            yield Row("", "", command, is_verbatim=True)

    def _failure_or_lesser_findings(self, status: Status) -> Iterator[Row]:
        """A failure takes the place of the findings, which are older, but not of an outage."""
        if failure := status.failure:
            yield Row("step", "red", failure.step)
            yield Row("cause", "red", failure.shared_cause or failure.cause)
            if self._log and not failure.lacks_secret:
                yield Row("log", "dim", str(self._log), is_verbatim=True)
        else:
            yield from (_finding(f) for f in status.findings if not f.is_outage)

    def _what_apply_leaves(self, status: Status) -> Iterator[Row]:
        if status.failure:
            return
        found = remedies(status, self._cluster)
        # Gaps in saved facts do not block `apply`, which asks the node itself.
        blocking = [finding for finding in found.blocking if not finding.has(Trait.MISSING_FACTS)]
        if blocking:
            text = f"apply changes nothing here, because of {_with_advice(blocking, status)}"
            yield Row("blocked", "bold", text)
        if found.following:
            text = f"{named(found.following)} may remain after the other repairs"
            yield Row("no fix yet", "bold", text)
        if found.unrepairable:
            text = f"apply has no repair for {_with_advice(found.unrepairable, status)}"
            has_addresses = any(finding.gpus for finding in found.unrepairable)
            yield Row("no fix", "bold", text, has_particulars=has_addresses)


def _summary(label: str, style: str, change: Change) -> Row:
    is_repair = all(reason.gpus for reason in change.reasons)
    return Row(label, style, change.fix.summary(), has_particulars=is_repair)


def _change(change: Change, whole: bool) -> Iterator[Row]:
    """A planned change, the findings that call for it, and its diff."""
    yield _summary(f"[{change.disruption}]", _DISRUPTION_STYLES[change.disruption], change)
    for reason in change.reasons:
        row = _finding(reason)
        text = "see above" if reason.is_outage else row.text
        yield row._replace(label=f"  {row.label}", style="dim", text=text)
    diff = change.fix.diff()
    hidden = len(diff) - _MAX_DIFF_LINES
    if hidden > 0 and not whole:
        diff = [*diff[:_MAX_DIFF_LINES], f"and {hidden} more, which `plan` shows"]
    for line in diff:
        yield Row("", "", f"  {bounded(line)}", is_verbatim=True)


def _told_apart(findings: Sequence[Finding], status: Status) -> str:
    """Their ids. One that the node's other errors have too comes with its GPUs."""
    others = {f.id for f in status.findings if f.severity == "error" and f not in findings}
    names = [
        f"{each.id} of {', '.join(each.gpus)}" if each.gpus and each.id in others else each.id
        for each in findings
    ]
    return ", ".join(dict.fromkeys(names))


def _with_advice(findings: Sequence[Finding], status: Status) -> str:
    distinct = ids(findings)
    argument = distinct[0] if len(distinct) == 1 else "ID"
    return f"{_told_apart(findings, status)}\nsee `provisioner explain {argument}`"


def _finding(finding: Finding) -> Row:
    if finding.severity == "warning":
        mark, style = "warning", "dim"
    elif finding.waits and finding.impact is Impact.DRIFT:
        mark, style = "waiting", "cyan"
    else:
        mark, style = finding.impact.heading, _IMPACT_STYLES[finding.impact]
    return Row(f"{mark:8}{finding.id}", style, finding.summary, has_particulars=True)
