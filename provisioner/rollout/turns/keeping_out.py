"""Which findings keep a disrupted node out of service, and the words for that."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from provisioner.engine.events import Failure
from provisioner.model.finding import Finding, Trait
from provisioner.status import Status

# A finding's id, with one of its GPUs or with NO_GPU. All Xids share an id, so a fault of the
# hardware has its signal after the id.
Symptom = tuple[str, str]
NO_GPU = ""
_STEP = "return to service"
_WITHOUT_IT = "To go on without the node, set its `out_of_service` in the inventory"
_TOO_LATE = Finding(
    "rollout.kept_out", "a fault showed after its changes: apply again to repair it", waits=True
)


def down(findings: Iterable[Finding]) -> list[Finding]:
    """Those after which GPU work fails, and those that leave open whether it would."""
    return [each for each in findings if each.is_outage or (each.unknown and not each.blocks)]


def gpus_of(finding: Finding) -> tuple[str, ...]:
    return finding.gpus or (NO_GPU,)


def symptoms(findings: Iterable[Finding]) -> frozenset[Symptom]:
    found: set[Symptom] = set()
    for finding in findings:
        if finding.faults:
            found.update((f"{finding.id}: {each.signal}", each.gpu) for each in finding.faults)
        else:
            found.update((finding.id, gpu) for gpu in gpus_of(finding))
    return frozenset(found)


def is_new(finding: Finding, came_with: Collection[Symptom]) -> bool:
    return any(symptom not in came_with for symptom in symptoms([finding]))


def for_outage(status: Status, unfitness: str) -> None:
    """Fail the node, unless work is left that may yet mend it."""
    if not _has_work_left(status):
        status.fail(Failure(_STEP, f"{unfitness}, so it stays out of service"))


def for_faults(status: Status, faults: Sequence[Finding], obstacle: Finding | None) -> None:
    """Fail the node, unless work is left. `obstacle` is why this run may not do that work."""
    if not _has_work_left(status):
        commands = [f"`provisioner apply --limit {status.name}`"]
        if any(fault.has(Trait.GPU_FAULT) for fault in faults):
            commands.insert(0, f"`provisioner acknowledge --limit {status.name} --reason TEXT`")
        status.fail(failure(faults, f"Once that is mended, run {' and '.join(commands)}"))
    elif status.plan.changes and not status.is_stopped:
        reason = obstacle or _TOO_LATE
        heading = f"{reason.summary}. Until then it stays out of service:"
        summary = "\n".join([heading, *(fault.headline for fault in faults)])
        status.leave_waiting(replace(reason, summary=summary))


def failure(faults: Sequence[Finding], advice: str) -> Failure:
    heading = "it stays out of service, for these findings:"
    lines = [heading, *(fault.headline for fault in faults), f"{advice}. {_WITHOUT_IT}"]
    return Failure(_STEP, "\n".join(lines))


def _has_work_left(status: Status) -> bool:
    return any(each.fix or each.fix_was_withheld for each in status.plan.findings)
