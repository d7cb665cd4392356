"""The two summaries. Each opens with counts that are complete, whatever is cut below them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import get_args

from provisioner.model.finding import Disruption, Impact
from provisioner.model.order import Order
from provisioner.plan.reviewed_work import work_of
from provisioner.report.census import driver_census
from provisioner.report.folding import Group, grouped
from provisioner.report.markdown import sections
from provisioner.report.markdown.fitting import Section, fitted
from provisioner.report.markdown.quoting import code
from provisioner.report.rows import Row, Rows
from provisioner.report.text import counted
from provisioner.status import State, Status

# Without a log, whose path is of no use to a reader elsewhere.
_ROWS = Rows(log=None, cluster=None)
_FAILED = "Failed or unreachable"


def of_plan(
    title: str, statuses: Sequence[Status], out_of_service: Mapping[str, str], order: Order
) -> str:
    changing = [status for status in statuses if status.plan.changes and not status.failure]
    failed, others = _groups(statuses, lambda status: _ROWS.planned(status, whole=False))
    work = {each.name: work_of(each.plan, each.facts) for each in changing if each.facts}
    packages = {package for each in work.values() for package in each.removals}
    removals = f"Removals ({counted(len(packages), 'package')})" if packages else "Removals"
    if any(status.plan.later for status in changing):
        removals += " known so far"
    always = {
        "Changes": _names(changing),
        "Reboots": _disrupted(changing, Disruption.REBOOT),
        "Restarts of services, with no reboot": _disrupted(changing, Disruption.RESTART),
        removals: [name for name in work if work[name].removals],
    }
    if_any = {
        "Further packages, whose versions are chosen only later": [
            name for name in work if work[name].chooses_packages_later
        ],
        "Only drained, as part of a unit": order.only_drained,
        "Held back from their turns": {name for held in order.held for name in held.nodes},
        "In error, with no change planned": _names(
            each for each in statuses if each.impact and not (each.plan.changes or each.has_failed)
        ),
        **_troubles(statuses, out_of_service),
    }

    def draft(width: int) -> tuple[str, list[Section]]:
        return _opening(f"Plan for {code(title)}", statuses, always, if_any, width), [
            sections.version_changes(changing, width),
            sections.removals(work, width),
            sections.installations(work, width),
            sections.later_passes(changing, width),
            sections.order_of_turns(order),
            sections.like_nodes(_FAILED, failed, width),
            sections.like_nodes("Nodes", others, width),
            sections.out_of_service(out_of_service, width),
        ]

    return fitted(draft)


def of_check(
    title: str, statuses: Sequence[Status], out_of_service: Mapping[str, str], halt: str | None
) -> str:
    """`halt` says why disruptive fixes would have to wait."""
    failed, others = _groups(statuses, _ROWS.checked)
    answering = [status for status in statuses if not status.failure]
    if_any = {
        **_troubles(statuses, out_of_service),
        "At risk": _names(each for each in statuses if each.impact is Impact.AT_RISK),
        "The fix needs a reboot": _disrupted(answering, Disruption.REBOOT),
        "The fix needs a restart of services": _disrupted(answering, Disruption.RESTART),
    }

    def draft(width: int) -> tuple[str, list[Section]]:
        opening = _opening(f"Check of {code(title)}", statuses, {}, if_any, width)
        if halt:
            opening += f"{code(halt)}\n\n"
        return opening, [
            sections.like_nodes(_FAILED, failed, width),
            sections.like_nodes("Nodes", others, width),
            sections.versions_now(statuses, width),
            sections.out_of_service(out_of_service, width),
        ]

    return fitted(draft)


def _groups(
    statuses: Sequence[Status], rows: Callable[[Status], Iterable[Row]]
) -> tuple[list[Group], list[Group]]:
    """Those that failed, and the others. Neither kind can then crowd the other out."""
    failed = [status for status in statuses if status.has_failed]
    others = [status for status in statuses if not status.has_failed]
    return grouped(failed, rows), grouped(others, rows)


def _troubles(
    statuses: Sequence[Status], out_of_service: Mapping[str, str]
) -> dict[str, Collection[str]]:
    return {
        "Down": _names(status for status in statuses if status.is_down),
        "Failed": _names(status for status in statuses if status.state == "failed"),
        "Unreachable": _names(status for status in statuses if status.state == "unreachable"),
        "Waiting": _names(status for status in statuses if status.state == "waiting"),
        "Out of service, and not contacted": list(out_of_service),
    }


def _opening(
    heading: str,
    statuses: Sequence[Status],
    always: Mapping[str, Collection[str]],
    if_any: Mapping[str, Collection[str]],
    width: int,
) -> str:
    """The two mappings have nodes by a label. Those of `always` are listed even if empty."""
    counts = Counter(status.state for status in statuses)
    states = ", ".join(f"{counts[state]} {state}" for state in get_args(State) if counts[state])
    listed = {**always, **{label: nodes for label, nodes in if_any.items() if nodes}}
    items = [
        f"- **{label}:** {sections.nodes_named(nodes, width) if nodes else 'none'}"
        for label, nodes in listed.items()
    ]
    paragraphs = [
        f"## {heading}",
        f"{counted(len(statuses), 'node')}: {states}",
        code(driver_census(statuses)),
        "\n".join(items),
    ]
    return "".join(f"{paragraph}\n\n" for paragraph in paragraphs if paragraph)


def _disrupted(statuses: Iterable[Status], level: Disruption) -> list[str]:
    return _names(status for status in statuses if status.plan.forecast is level)


def _names(statuses: Iterable[Status]) -> list[str]:
    return [status.name for status in statuses]
