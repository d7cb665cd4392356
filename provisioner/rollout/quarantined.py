"""Which nodes are in quarantine, and how a report says so. drift/quarantine.py puts them there."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from provisioner.components.node import Node
from provisioner.model.finding import Finding
from provisioner.rollout.schedulers.protocol import (
    Quarantine,
    Quarantines,
    Scheduler,
    Standing,
    Unreadable,
)
from provisioner.status import Status


@dataclass
class Reading:
    """What the schedulers that can quarantine have said, by the nodes' names."""

    standings: dict[str, Standing] = field(default_factory=dict)
    means: dict[str, Quarantines] = field(default_factory=dict)
    errors: list[tuple[Scheduler, Unreadable]] = field(default_factory=list)


def read_quarantines(schedulers: Sequence[Scheduler]) -> Reading:
    """A node under two is with the one that has it in quarantine, or else the last to know it."""
    reading = Reading()
    for scheduler in schedulers:
        if not scheduler.quarantines:
            continue
        try:
            own = scheduler.read()
        except Unreadable as error:
            reading.errors.append((scheduler, error))
            continue
        for name, standing in own.items():
            other = reading.standings.get(name)
            if not (other and (other.is_quarantined or standing.why_unknown)):
                reading.standings[name] = standing
                reading.means[name] = scheduler.quarantines
    return reading


def is_hidden_by(error: Unreadable, node: Node) -> bool:
    """Whether the node may be under the scheduler that could not be read."""
    if error.nodes is not None:
        return node.name in error.nodes
    return not node.is_only_under_slurm


def warn_of_quarantines(schedulers: Sequence[Scheduler], statuses: Sequence[Status]) -> None:
    """For a person, who would otherwise take a node that they have mended to be in service."""
    reading = read_quarantines(schedulers)
    for status in statuses:
        standing = reading.standings.get(status.name, Standing())
        errors = [error for _, error in reading.errors if is_hidden_by(error, status.node)]
        if standing.quarantine and standing.is_quarantined:
            summary = described(standing.quarantine)
            add_finding(status, Finding("drift.quarantined", summary, severity="warning"))
        elif errors:
            summary = f"whether it is in quarantine is not known: {errors[0]}"
            add_finding(status, Finding("drift.quarantine_failed", summary, severity="warning"))


def described(quarantine: Quarantine) -> str:
    return (
        f"in quarantine since {quarantine.since}, until `provisioner remediate` finds it well. "
        f"The reason was {quarantine.reason}"
    )


def add_finding(status: Status, finding: Finding) -> None:
    """It lasts until the node's next probe."""
    status.set_plan(replace(status.plan, findings=(*status.plan.findings, finding)))
