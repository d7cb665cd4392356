"""Whether a pass did what it was for. A fix that did not is never simply tried again."""

from collections.abc import Sequence

from provisioner.components.boot.fixes import Reboot
from provisioner.components.driver import outage
from provisioner.components.facts import Facts
from provisioner.components.gpus.usage import on_host
from provisioner.engine.events import Failure
from provisioner.plan.plan import Change
from provisioner.status import Status

_SERVICE = ("gpus.", "driver.", "fabric_manager.", "runtime.", "mig.")


def failure(status: Status, before: Status, changes: Sequence[Change]) -> Failure | None:
    if not (status.facts and before.facts):
        return None
    remaining = {(f.id, f.observed, f.wanted): f for f in status.plan.findings}
    for change in changes:
        if isinstance(change.fix, Reboot) and (cause := _after_reboot(status, before.facts)):
            return Failure("reboot", cause)
        for reason in change.reasons:
            if finding := remaining.get((reason.id, reason.observed, reason.wanted)):
                return Failure(change.fix.summary(), f"it did not help: {finding.summary}")
    if any(change.disruption for change in changes) and (harm := _harm(status, before)):
        return Failure(changes[-1].fix.summary(), f"the node is worse off than before: {harm}")
    return None


def in_service(status: Status) -> bool:
    """Work that is merely due, such as an upgrade, is no outage while the GPUs answer."""
    answering = bool(status.facts and status.facts.gpus.answering)
    return not status.failure and not any(
        finding.severity == "error" and finding.id.startswith(_SERVICE)
        for finding in status.plan.findings
        if not (answering and (finding.fix or not finding.is_outage))
    )


def _harm(status: Status, before: Status) -> str | None:
    """A fault that the tool cannot mend, and that the node did not have."""
    known = {finding.id for finding in before.plan.findings}
    # Both are on their way: the pending changes lead to a reboot, and mig-manager follows one.
    if status.plan.changes:
        known.update(outage.MENDED_BY_REBOOT)
    if status.node.kubernetes.mig_layout:
        known.add("mig.no_instances")
    # What shows only once the GPUs answer was there all along.
    watched = _SERVICE if before.facts and before.facts.gpus.answering else ("runtime.",)
    for finding in status.plan.findings:
        is_fault = finding.severity == "error" or finding.id == "runtime.none"
        if (
            is_fault
            and not finding.fix
            and finding.id.startswith(watched)
            and finding.id not in known
        ):
            return finding.summary
    return None


def _after_reboot(status: Status, before: Facts) -> str | None:
    """The point was working GPUs. If they are not all back, no other node should follow."""
    after, findings = status.facts or before, status.plan.findings
    if after.host.boot_id == before.host.boot_id:
        return "the node has the same boot id as before"
    claimed = len(after.gpus.pci) - on_host(status.node, after)
    expected, answering = (
        sum(gpu.on_bus for gpu in before.gpus.pci),
        len(after.gpus.answering) + claimed,
    )
    if status.node.driver.owner in ("operator", "guest"):
        # The host has no driver of its own, so the bus is all that can answer.
        answering = sum(gpu.on_bus for gpu in after.gpus.pci)
    is_due_again = any(isinstance(finding.fix, Reboot) for finding in findings)
    if answering < expected or is_due_again:
        causes = [f.summary for f in findings if f.id.startswith(("gpus.", "driver.", "kernel."))]
        return "\n".join([f"{answering} of {expected} GPUs answer afterwards", *causes])
    return None
