"""What `apply` can do about a node's errors, and why it changed nothing where it did not."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from provisioner.model import explanations
from provisioner.model.finding import Finding, Trait
from provisioner.status import Status


@dataclass
class Remedies:
    """A node's errors, by what `apply` would do about them."""

    blocking: list[Finding] = field(default_factory=list)  # they keep it from changing anything
    repairable: list[Finding] = field(default_factory=list)
    # These have no repair yet, but usually go with another, or get theirs in a later pass.
    following: list[Finding] = field(default_factory=list)
    withholding: list[Finding] = field(default_factory=list)  # they say why a repair is not made
    waiting: list[Finding] = field(default_factory=list)  # for a permission, a person or a run
    unrepairable: list[Finding] = field(default_factory=list)

    @property
    def is_partial(self) -> bool:
        """Whether some errors may remain once the repairable ones are repaired."""
        return bool(self.following or self.withholding or self.waiting or self.unrepairable)


@dataclass(frozen=True)
class Unchanged:
    """Why `apply` made no change to a node."""

    reason: Literal["converged", "blocked", "waiting", "no_repair", "failed"]
    findings: tuple[str, ...]  # the ids behind the reason
    summary: str


def remedies(status: Status, cluster: Status | None = None) -> Remedies:
    """`cluster` stands for the whole cluster, whose blocking findings hold back its nodes too."""
    found = Remedies()
    errors = [finding for finding in status.findings if finding.severity == "error"]
    found.blocking = [finding for finding in errors if finding.blocks]
    if cluster and not found.blocking and any(finding.fix for finding in errors):
        found.blocking = [finding for finding in cluster.findings if finding.blocks]
    if found.blocking:
        return found
    for finding in errors:
        # An unfinished turn has no fix, but `apply` does return the node to service.
        if finding.fix or finding.has(Trait.UNFINISHED_TURN):
            found.repairable.append(finding)
        elif finding.withholding_reason:
            found.withholding.append(finding)
        elif finding.fix_was_withheld or finding.has(Trait.QUARANTINE):
            continue  # another finding speaks for it: the one that withholds its fix, or the fault
        elif finding.waits:
            found.waiting.append(finding)
        elif (
            status.plan.changes
            and not status.plan.has_withheld_fix
            and _is_usually_repaired(finding)
        ):
            found.following.append(finding)
        else:
            found.unrepairable.append(finding)
    return found


def _is_usually_repaired(finding: Finding) -> bool:
    if finding.has(Trait.GPU_FAULT):
        # Of the ladder's repairs, only a reboot can have to wait for another change.
        return finding.has(Trait.MENDED_BY_REBOOT)
    entry = explanations.find(finding.id)
    return not finding.unknown and entry is not None and entry.fix in ("safe", "restart", "reboot")


def needs_service(status: Status) -> bool:
    """Whether a GPU has been handed to a person, who must acknowledge it."""
    return any(f.severity == "error" and f.has(Trait.NEEDS_SERVICE) for f in status.findings)


def unchanged(status: Status, cluster: Status | None = None) -> Unchanged | None:
    """Why an `apply` that has ended made no change to the node. None if it made one."""
    if status.done:
        return None
    if status.failure:
        return Unchanged("failed", (), f"a step failed: {status.failure.step}")
    found = remedies(status, cluster)
    if found.blocking:
        return Unchanged("blocked", ids(found.blocking), f"blocked by {named(found.blocking)}")
    if held := status.wait_reason:
        return Unchanged("waiting", (held.id,), f"{held.summary} ({held.id})")
    if found.repairable:
        summary = f"the run ended before it repaired {named(found.repairable)}"
        return Unchanged("waiting", ids(found.repairable), summary)
    if found.waiting:
        return Unchanged("waiting", ids(found.waiting), f"held back by {named(found.waiting)}")
    if found.withholding:
        summary = "; ".join(f"{reason.summary} ({reason.id})" for reason in found.withholding)
        return Unchanged("blocked", ids([*found.withholding, *found.unrepairable]), summary)
    if found.unrepairable:
        summary = f"the tool has no repair for {named(found.unrepairable)}"
        return Unchanged("no_repair", ids(found.unrepairable), summary)
    return Unchanged("converged", (), "it matches the inventory")


def ids(findings: Iterable[Finding]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(finding.id for finding in findings))


def named(findings: Iterable[Finding]) -> str:
    return ", ".join(ids(findings))
