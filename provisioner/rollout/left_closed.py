"""A node that was changed well may still get no work, since only our own drain is lifted."""

from collections.abc import Sequence
from contextlib import suppress

from provisioner.model.finding import Finding
from provisioner.rollout.quarantined import add_finding
from provisioner.rollout.schedulers.protocol import Scheduler, Standing, Unreadable
from provisioner.status import Status


def warn_of_closed_nodes(schedulers: Sequence[Scheduler], statuses: Sequence[Status]) -> None:
    """Call it after the last probe of a run."""
    changed = [status for status in statuses if status.node.slurm and status.state == "changed"]
    if not changed:
        return
    for scheduler in schedulers:
        with suppress(Unreadable):
            standings = scheduler.read()
            for status in changed:
                if cause := standings.get(status.name, Standing()).why_closed:
                    summary = f"it was changed, but is given no work: {cause}"
                    add_finding(status, Finding("rollout.left_closed", summary, severity="warning"))
