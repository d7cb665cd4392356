"""Pass after pass, until nothing permitted is left. Nodes and the cluster both converge by this."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol

from provisioner.model.finding import Finding
from provisioner.plan.plan import Change
from provisioner.status import Status

# The changes of one pass, for each node that has any.
Due = Mapping[Status, Sequence[Change]]
# Shows a node's name with what it is doing, or with None once it rests.
ShowActivity = Callable[[str, str | None], None]


class Work(Protocol):
    def due(self) -> Due:
        """What is permitted to run next, by the latest plans."""

    def make_pass(self, due: Due) -> None:
        """Make the changes, then look again and renew the plans."""


def converge(work: Work, max_passes: int) -> Due:
    """Returns what is still due at the end, which is nothing unless the passes ran out."""
    for _ in range(max_passes):
        due = work.due()
        if not due:
            return {}
        work.make_pass(due)
    return work.due()


def explain_unfinished(
    statuses: Iterable[Status], obstacle: Callable[[Status], Finding | None]
) -> None:
    """Give the reason for each node that has changes left, unless it has one already."""
    for status in statuses:
        if status.plan.changes and not status.is_stopped:
            reason = obstacle(status)
            if reason:
                status.leave_waiting(reason)
