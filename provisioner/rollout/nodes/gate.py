"""A node on its way back is judged against what it came with, and what its turn was to mend."""

from collections.abc import Sequence
from dataclasses import replace

from provisioner.components.host.journal import GateRecord
from provisioner.model.finding import Finding, Trait
from provisioner.plan.plan import Change
from provisioner.rollout.nodes import verify
from provisioner.rollout.turns import keeping_out
from provisioner.status import Status


def on_arrival(status: Status) -> GateRecord:
    """The node as it is when its turn begins."""
    assert status.facts
    came_with = keeping_out.symptoms(keeping_out.down(status.plan.findings))
    return GateRecord(came_with, was_serving=status.facts.may_be_serving)


def after_leaving_service(arrival: GateRecord, status: Status) -> GateRecord:
    """A `before` hook may stop what the `after` hook starts. It cannot have broken a GPU."""
    stopped = [
        each for each in keeping_out.down(status.plan.findings) if not each.has(Trait.GPU_FAULT)
    ]
    return replace(arrival, came_with=arrival.came_with | keeping_out.symptoms(stopped))


def before_pass(arrival: GateRecord, status: Status, changes: Sequence[Change]) -> GateRecord:
    """What the journal must hold before these changes, for whichever run finishes the turn."""
    assert status.facts
    host = status.facts.host
    so_far = host.journal.gate if host.disrupted else arrival
    faults = [each for change in changes for each in change.reasons if each.has(Trait.GPU_FAULT)]
    gpus = {gpu for fault in faults for gpu in keeping_out.gpus_of(fault)}
    return replace(so_far, repairing=so_far.repairing | gpus)


def faults(status: Status, record: GateRecord, is_awaited: bool) -> list[Finding]:
    """The findings that keep it out. `is_awaited` says that a hook or a scheduler will get it."""
    # Much shows only once a first driver is loaded, and that should not halt a fleet's install.
    returns_to_someone = record.was_serving or is_awaited

    def keeps_it_out(finding: Finding) -> bool:
        is_new = keeping_out.is_new(finding, record.came_with)
        if finding.has(Trait.FAILED_DIAGNOSTICS):
            return is_new or record.diagnostics is not None
        if finding.has(Trait.GPU_FAULT):
            return is_new or not record.repairing.isdisjoint(keeping_out.gpus_of(finding))
        if verify.is_for_mig_manager(status, finding):
            return False
        return is_new and returns_to_someone

    findings = status.plan.findings
    untested = filter(prevents_diagnostics, findings) if returns_to_someone else ()
    return [*filter(keeps_it_out, keeping_out.down(findings)), *untested]


def prevents_diagnostics(finding: Finding) -> bool:
    return finding.has(Trait.CANNOT_BE_DIAGNOSED) and finding.severity == "error"
