"""Which nodes are in quarantine, and how a report says so. drift/quarantine.py puts them there."""

from collections.abc import Sequence
from dataclasses import replace

from provisioner.model.finding import Finding
from provisioner.rollout.schedulers.protocol import (
    Quarantine,
    Quarantines,
    Scheduler,
    Standing,
    Unreadable,
)
from provisioner.status import Status


def read_quarantines(
    schedulers: Sequence[Scheduler],
) -> tuple[dict[str, Standing], dict[str, Quarantines]]:
    """For each node, its standing with the first scheduler that can quarantine it, and the means.

    It may raise `Unreadable`.
    """
    standings: dict[str, Standing] = {}
    means: dict[str, Quarantines] = {}
    for scheduler in reversed(schedulers):
        if scheduler.quarantines:
            own = scheduler.read()
            standings |= own
            means |= dict.fromkeys(own, scheduler.quarantines)
    return standings, means


def warn_of_quarantines(schedulers: Sequence[Scheduler], statuses: Sequence[Status]) -> None:
    """For a person, who would otherwise take a node that they have mended to be in service."""
    try:
        standings, _ = read_quarantines(schedulers)
    except Unreadable as error:
        summary = f"whether it is in quarantine is not known: {error}"
        for status in statuses:
            add_finding(status, Finding("drift.quarantine_failed", summary, severity="warning"))
        return
    for status in statuses:
        standing = standings.get(status.name, Standing())
        if standing.quarantine and standing.is_quarantined:
            summary = described(standing.quarantine)
            add_finding(status, Finding("drift.quarantined", summary, severity="warning"))


def described(quarantine: Quarantine) -> str:
    return (
        f"in quarantine since {quarantine.since}, until `provisioner remediate` finds it well. "
        f"The reason was {quarantine.reason}"
    )


def add_finding(status: Status, finding: Finding) -> None:
    """It lasts until the node's next probe."""
    status.set_plan(replace(status.plan, findings=(*status.plan.findings, finding)))
