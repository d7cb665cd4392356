"""Whether a node belongs in quarantine, by what its probe showed.

A node can be neither down nor well, such as one that does not answer. It then stays where it is.
"""

from provisioner.model.finding import Finding, Trait
from provisioner.report.text import printable, shortened
from provisioner.rollout.nodes import verify
from provisioner.rollout.release.released_nodes import is_released
from provisioner.status import Status

_MAX_REASON = 300


def reason_for_quarantine(status: Status) -> str:
    """The finding that the scheduler is given, for a node that is down."""
    return _headline(max(status.outages, key=_is_of_hardware))


def has_hardware_fault(status: Status) -> bool:
    """Such a fault is the least likely to come from a mistake in the inventory."""
    return any(map(_is_of_hardware, status.outages))


def why_exempt(status: Status) -> str | None:
    """Why a node that is down is still not to be quarantined."""
    assert status.facts, "a node that is down has been probed"
    if status.shows(Trait.PAUSED):
        return "it is paused"
    if is_released(status.node, status.facts):
        return "it was released"
    if status.node.kubernetes.exclude and not status.node.slurm:
        return "with kubernetes.exclude, the cluster gives it no GPU work"
    is_new = any(finding.has(Trait.FIRST_SETUP) for finding in status.outages)
    if is_new and not status.facts.host.journal.intent:
        return "it has never been provisioned"
    return None


def why_not_well(status: Status) -> str | None:
    """What keeps a node in quarantine. None is proof that it could be given work."""
    if status.failure:
        if status.failure.unreachable:
            return "it does not answer"
        return f"a step failed ({status.failure.step})"
    if status.shows(Trait.LOCKED):
        return "another run holds it"
    if status.shows(Trait.PAUSED):
        return "it is paused"
    if status.is_down:
        return "it is down"
    if status.is_unfinished:
        return "its turn is unfinished, which needs `provisioner apply`"
    # A refusal ends an assessment early, so it may hide a fault.
    if doubts := [finding.id for finding in status.findings if finding.unknown or finding.blocks]:
        return f"it cannot be judged ({doubts[0]})"
    return verify.silent_gpus(status)


def _is_of_hardware(finding: Finding) -> bool:
    return finding.has(Trait.GPU_FAULT) or finding.has(Trait.GPU_GONE)


def _headline(finding: Finding) -> str:
    return shortened(printable(f"{finding.id}: {finding.headline}"), _MAX_REASON)
