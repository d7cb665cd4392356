"""Whether a pass did what it was for. A fix that did not is never simply tried again."""

from collections.abc import Sequence

from provisioner.components.boot.fixes import Reboot
from provisioner.components.facts import Facts
from provisioner.components.gpus.usage import answering
from provisioner.components.packages.fixes import Transact
from provisioner.components.site.fixes import RunRole
from provisioner.engine.events import Failure
from provisioner.model.finding import Disruption, Finding, Trait
from provisioner.plan.plan import Change
from provisioner.status import Status


def failure(status: Status, before: Status, changes: Sequence[Change]) -> Failure | None:
    """`status` is the node after a pass of these changes."""
    if not (status.facts and before.facts):
        return None
    remaining = {_identity(finding): finding for finding in status.plan.findings}
    has_rebooted = status.facts.host.boot_id != before.facts.host.boot_id
    for change in changes:
        if isinstance(change.fix, Reboot):
            cause = _fault_after_reboot(status, status.facts, before.facts)
            if cause:
                return Failure("reboot", cause)
        if isinstance(change.fix, RunRole) and has_rebooted and not change.fix.may_need_reboot:
            cause = "the node rebooted meanwhile: a role that reboots needs `disruption: reboot`"
            return Failure(change.fix.summary(), cause)
        for reason in change.reasons:
            finding = remaining.get(_identity(reason))
            if finding and not _is_left_to_reboot(change, finding):
                return Failure(change.fix.summary(), f"it did not help: {finding.summary}")
    if undone := _role_that_does_not_last(status):
        cause = "its check fails again after two runs of it: find what undoes its work"
        return Failure(undone.fix.summary(), cause)
    if any(change.disruption for change in changes):
        harm = _harm(status, before)
        if harm:
            cause = f"the node is worse off than before: {harm.summary}"
            return Failure(changes[-1].fix.summary(), cause)
    if cause := _unbootable_update(status):
        return Failure(changes[-1].fix.summary(), cause)
    # A change of driver silences the GPUs until its reboot. A restart has no such excuse.
    highest = max((change.disruption for change in changes), default=Disruption.SAFE)
    if highest == Disruption.RESTART and not _is_reboot_for_fault_due(status):
        shortfall = fewer_gpus(status, answering(status.node, before.facts))
        if shortfall:
            return Failure(changes[-1].fix.summary(), f"{shortfall} afterwards")
    return None


def gone_gpu(status: Status) -> str | None:
    gone = (each for each in status.plan.findings if each.is_outage and each.has(Trait.GPU_GONE))
    return next((finding.headline for finding in gone), None)


def fewer_gpus(status: Status, expected: int) -> str | None:
    """How many of the node's GPUs answer, if they are fewer than expected."""
    assert status.facts
    count = answering(status.node, status.facts)
    return f"{count} of {expected} GPUs answer" if count < expected else None


def silent_gpus(status: Status) -> str | None:
    """How the node's GPUs fall short of all answering, if they do."""
    assert status.facts
    if gone := gone_gpu(status):
        return gone
    count, expected = answering(status.node, status.facts), len(status.facts.gpus.pci)
    if count < expected or not expected:
        return f"{count} of {expected} GPUs answer"
    return None


def outage(status: Status) -> str | None:
    """Why the node cannot do GPU work, if it cannot. gate.py judges the hardware's faults."""
    faults = [
        finding
        for finding in status.plan.findings
        if finding.severity == "error" and finding.has(Trait.GPU_SERVICE)
        if not is_for_mig_manager(status, finding)
    ]
    if _gpus_answer(status):
        # Work that is merely due, such as an upgrade, is no outage while the GPUs answer.
        faults = [fault for fault in faults if fault.is_outage and not fault.fix]
    return faults[0].headline if faults else None


def is_for_mig_manager(status: Status, finding: Finding) -> bool:
    return finding.has(Trait.MENDED_BY_MIG_MANAGER) and bool(status.node.kubernetes.mig_layout)


def _unbootable_update(status: Status) -> str | None:
    """An update has left the node unfit for its reboot, and would do the same to the next one."""
    plan = status.plan
    has_updated = any(
        isinstance(each.fix, Transact) and each.fix.update_note for each in status.done
    )
    stuck = [each for each in plan.findings if each.has(Trait.COMPLETES_UPDATE) and not each.fix]
    if not (has_updated and stuck) or (plan.changes and not plan.has_withheld_fix):
        return None
    causes = [each for each in plan.findings if each.forbids_reboot] or stuck
    return "\n".join(["the node was not rebooted:", *(each.summary for each in causes)])


def _is_reboot_for_fault_due(status: Status) -> bool:
    """A GPU can be lost in its reset, and the ladder's next rung may bring it back."""
    return any(isinstance(each.fix, Reboot) and each.fix.repairs for each in status.plan.changes)


def _role_that_does_not_last(status: Status) -> Change | None:
    """A reboot or another role may undo a role's work once. Two that undo each other never end."""
    runs = [change.fix for change in status.done]
    due = (change for change in status.plan.changes if isinstance(change.fix, RunRole))
    return next((change for change in due if runs.count(change.fix) >= 2), None)


def _is_left_to_reboot(change: Change, finding: Finding) -> bool:
    return change.fix.may_be_finished_by_reboot and isinstance(finding.fix, Reboot)


def _identity(finding: Finding) -> tuple[str, str, str]:
    """What stays the same for as long as a problem does."""
    return finding.id, finding.observed, finding.wanted


def _gpus_answer(status: Status) -> bool:
    return status.facts is not None and bool(status.facts.gpus.answering)


def _harm(status: Status, before: Status) -> Finding | None:
    """A fault that the tool cannot mend, and that the node did not have.

    Those of the hardware are left to gate.py, which waits until the ladder of repairs has ended.
    """
    known = {finding.id for finding in before.plan.findings}
    # What shows only once the GPUs answer was there all along.
    watched = Trait.GPU_SERVICE if _gpus_answer(before) else Trait.CONTAINER_RUNTIME
    for finding in status.plan.findings:
        is_fault = finding.severity == "error" or finding.has(Trait.NO_RUNTIME)
        is_new = finding.id not in known
        if is_fault and is_new and finding.has(watched) and not _will_be_mended(status, finding):
            return finding
    return None


def _will_be_mended(status: Status, finding: Finding) -> bool:
    if finding.fix:
        return True
    # The pending changes lead to a reboot.
    if finding.has(Trait.MENDED_BY_REBOOT) and status.plan.changes:
        return True
    if finding.has(Trait.EXPLAINS_SILENT_GPUS) and _is_reboot_for_fault_due(status):
        return True
    return is_for_mig_manager(status, finding)


def _fault_after_reboot(status: Status, after: Facts, before: Facts) -> str | None:
    """The point was working GPUs. If they are not all back, no other node should follow."""
    if after.host.boot_id == before.host.boot_id:
        return "the node has the same boot id as before"
    expected = sum(gpu.on_bus for gpu in before.gpus.pci)
    count = answering(status.node, after)
    findings = status.plan.findings
    # The ladder asks for no second reboot for one fault, so a fault that needs one now is new.
    is_due_again = any(
        isinstance(finding.fix, Reboot) and not finding.has(Trait.GPU_FAULT) for finding in findings
    )
    if count < expected or is_due_again:
        causes = [each.summary for each in findings if each.has(Trait.EXPLAINS_SILENT_GPUS)]
        return "\n".join([f"{count} of {expected} GPUs answer afterwards", *causes])
    return None
