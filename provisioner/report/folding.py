"""Like nodes are shown once. So is one GPU fault, although its addresses and times differ."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from provisioner.report.rows import Row
from provisioner.status import Status, worst_first

# docs/commands.md states this.
MAX_VARIANTS = 10

# Nodes that are shown together, and the rows that they share.
Group = tuple[list[Status], list[Row]]


def grouped(
    statuses: Iterable[Status],
    rows: Callable[[Status], Iterable[Row]],
    cluster: Status | None = None,
) -> list[Group]:
    """The worst first. `cluster` is the one among the statuses that stands for the cluster."""
    groups = defaultdict(list)
    for status in worst_first(statuses):
        heading = (status.state, status.plan.forecast, status is cluster)
        groups[heading, tuple(rows(status))].append(status)
    return folded([(members, list(own)) for (_, own), members in groups.items()])


def folded(groups: Sequence[Group]) -> list[Group]:
    """In the same order. Too many groups that differ only in their particulars become one."""
    shapes = [_shape(group) for group in groups]
    variants: dict[Hashable, list[Group]] = defaultdict(list)
    for shape, group in zip(shapes, groups, strict=True):
        variants[shape].append(group)
    shown = []
    for shape, group in zip(shapes, groups, strict=True):
        if shape is None or len(variants[shape]) <= MAX_VARIANTS:
            shown.append(group)
        elif group is variants[shape][0]:
            shown.append(_as_one(variants[shape]))
    return shown


def _shape(group: Group) -> Hashable:
    """All that the nodes must share to be folded. None if they have no trouble with a GPU."""
    [status, *_], rows = group
    repaired = [reason for change in status.done for reason in change.reasons]
    if not any(finding.gpus for finding in [*status.findings, *repaired]):
        return None
    texts = tuple((row.label, "" if row.has_particulars else row.text) for row in rows)
    return status.state, status.impact, status.plan.forecast, texts


def _as_one(variants: Sequence[Group]) -> Group:
    """The first node stands for all, and its name marks each row that is its own."""
    members = [status for own, _ in variants for status in own]
    example = members[0].name
    rows = []
    for versions in zip(*(own for _, own in variants), strict=True):
        row = versions[0]
        if any(other.text != row.text for other in versions):
            row = row._replace(text=f"on {example}: {row.text}")
        rows.append(row)
    hidden = len(members) - len(variants[0][0])
    note = f"{hidden} more nodes have GPUs and evidence of their own: see --limit NODE, or --json"
    return members, [*rows, Row("likewise", "dim", note)]
