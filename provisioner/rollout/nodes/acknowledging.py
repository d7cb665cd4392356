"""`acknowledge`: note that a person has dealt with the nodes' faults, and see what is left."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from provisioner.components.health.verdict import lasting_faults
from provisioner.engine.calls import Acknowledge
from provisioner.engine.events import Failure
from provisioner.engine.protocol import Caller
from provisioner.model.finding import Finding, Trait
from provisioner.rollout.nodes.survey import Survey
from provisioner.status import Status


@dataclass(frozen=True)
class Acknowledged:
    failure: Failure | None
    closed: Sequence[Finding] = ()
    remaining: Sequence[Finding] = ()  # the GPUs still report these


def acknowledge_faults(
    caller: Caller, survey: Survey, statuses: Sequence[Status], entry: Mapping[str, Any]
) -> dict[str, Acknowledged]:
    """The nodes have been surveyed. The result is by their names."""
    for status in statuses:
        # That run may be halfway through a repair, whose record this would wipe.
        if status.shows(Trait.LOCKED) and not status.failure:
            status.fail(
                Failure("acknowledge", "another run holds the node: try again when it ends")
            )
    before = {status: _faults(status) for status in statuses}
    calls = {
        status.node: Acknowledge(entry, lasting_faults(status.node, status.facts))
        for status in statuses
        if status.facts and not status.failure
    }
    outcomes = caller.call(calls)
    for status in statuses:
        if status.name in outcomes and (failure := outcomes[status.name].failure):
            status.fail(failure)
    survey.look([status for status in statuses if not status.failure])
    return {status.name: _result(status, before[status]) for status in statuses}


def _faults(status: Status) -> list[Finding]:
    return [finding for finding in status.plan.findings if finding.has(Trait.GPU_FAULT)]


def _result(status: Status, before: Sequence[Finding]) -> Acknowledged:
    if status.failure:
        return Acknowledged(status.failure)
    remaining = _faults(status)
    still_there = {finding.id for finding in remaining}
    closed = [finding for finding in before if finding.id not in still_there]
    return Acknowledged(None, closed, remaining)
