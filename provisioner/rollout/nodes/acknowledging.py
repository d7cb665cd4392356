"""`acknowledge`: note that a person has dealt with the nodes' faults, and see what is left."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from provisioner.components.health.actions.notes import HELD_BY_ANOTHER
from provisioner.components.health.verdict import lasting_faults
from provisioner.engine.calls import Acknowledge
from provisioner.engine.events import Failure
from provisioner.engine.protocol import Caller
from provisioner.model.finding import Finding, Trait
from provisioner.rollout.nodes.survey import Survey
from provisioner.rollout.turns import keeping_out
from provisioner.status import Status

_STEP = "acknowledge"


@dataclass(frozen=True)
class Acknowledged:
    failure: Failure | None
    closed: Sequence[Finding] = ()
    remaining: Sequence[Finding] = ()  # the GPUs still report these
    is_kept_out: bool = False  # of service, by an unfinished turn


def acknowledge_faults(
    caller: Caller, survey: Survey, statuses: Sequence[Status], entry: Mapping[str, Any]
) -> dict[str, Acknowledged]:
    """The nodes have been surveyed. The result is by their names."""
    before = {status: status.plan.findings for status in statuses}
    calls = {}
    for status in statuses:
        if status.failure or not status.facts:
            continue
        if status.shows(Trait.LOCKED):
            status.fail(Failure(_STEP, HELD_BY_ANOTHER))
        elif not status.node.health.enabled:
            status.fail(Failure(_STEP, "health.enabled is false, so its faults have not been read"))
        else:
            lock = status.facts.host.lock
            lasting = lasting_faults(status.node, status.facts)
            calls[status.node] = Acknowledge(entry, lasting, lock.token if lock else None)
    outcomes = caller.call(calls)
    for status in statuses:
        if status.name in outcomes and (failure := outcomes[status.name].failure):
            status.fail(failure)
    survey.look([status for status in statuses if not status.failure])
    return {status.name: _result(status, before[status]) for status in statuses}


def faults_of(status: Status) -> list[Finding]:
    return [finding for finding in status.plan.findings if finding.has(Trait.GPU_FAULT)]


def _result(status: Status, before: Sequence[Finding]) -> Acknowledged:
    if status.failure:
        return Acknowledged(status.failure)
    still_there = keeping_out.symptoms(status.plan.findings)
    closed = [finding for finding in before if keeping_out.is_new(finding, still_there)]
    return Acknowledged(None, closed, faults_of(status), status.is_unfinished)
