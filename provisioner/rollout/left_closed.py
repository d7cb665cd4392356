"""A node that was changed well may still get no work, since only our own drain is lifted."""

from collections.abc import Sequence
from contextlib import suppress

from provisioner.model.finding import Finding
from provisioner.rollout.quarantined import add_finding
from provisioner.rollout.schedulers.protocol import Scheduler, Standing, Unreadable
from provisioner.status import Status


def warn_of_closed_nodes(schedulers: Sequence[Scheduler], statuses: Sequence[Status]) -> None:
    """Call it after the last probe of a run."""
    returned = [status for status in statuses if status.node.slurm and _looks_returned(status)]
    if not returned:
        return
    for scheduler in schedulers:
        with suppress(Unreadable):
            standings = scheduler.read()
            for status in returned:
                if cause := standings.get(status.name, Standing()).why_closed:
                    summary = f"it was changed, but is given no work: {cause}"
                    add_finding(status, Finding("rollout.left_closed", summary, severity="warning"))


def _looks_returned(status: Status) -> bool:
    """To finish the turn of an earlier run may take no change."""
    return status.state == "changed" or (status.state == "ok" and status.was_recovered)
