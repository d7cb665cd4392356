"""Take and release nodes' locks. A run changes a node only while it holds the lock."""

from collections.abc import Sequence

from provisioner.engine.calls import Lock, Unlock
from provisioner.model.finding import Finding
from provisioner.rollout.nodes.run import Run
from provisioner.stage import Transition
from provisioner.status import Status

_JUST_MISSED = Finding("lock.held", "another run held the node just now: apply again", waits=True)


def lock(run: Run, statuses: Sequence[Status]) -> None:
    """Lock, and look again: the plan that was shown is older than the lock."""
    calls = {}
    for status in statuses:
        status.advance(Transition.ASK_FOR_LOCK)
        _keep_resolved_version(status)
        if status.facts:
            run.memories[status.name].remember_gpus(status.facts)
        calls[status.node] = Lock(run.identity.holder(), _token_to_replace(status))
    outcomes = run.engine.call(calls)
    run.survey.plan_from_outcomes(statuses, outcomes)
    for status in statuses:
        if outcomes[status.name].reply.get("locked"):
            status.advance(Transition.GET_LOCK)
            continue
        status.advance(Transition.MISS_LOCK)
        if status.plan.changes and not status.failure:
            status.leave_waiting(_JUST_MISSED)


def unlock(run: Run, statuses: Sequence[Status], returned: bool = False) -> None:
    """Also leave in each node's journal what the run has learnt of it.

    `returned` says that the nodes are back in service. One that cannot be reached keeps its lock
    until that expires.
    """
    calls = {}
    for status in statuses:
        memory = run.memories[status.name]
        updates = memory.journal_updates(status, is_persons_run=not run.permission.is_unattended)
        if updates or status.stage.holds_lock:
            calls[status.node] = Unlock(run.identity.token, returned, **updates)
    run.engine.call(calls)
    for status in statuses:
        if status.stage.holds_lock:
            status.advance(Transition.UNLOCK)


def _token_to_replace(status: Status) -> str | None:
    """A stale lock's token. The survey has already decided that the lock may be replaced."""
    if status.facts and status.facts.host.lock:
        return status.facts.host.lock.token
    return None


def _keep_resolved_version(status: Status) -> None:
    """Install the version that the plan showed, even if the archive moves on during the run."""
    for finding in status.plan.findings:
        if finding.package_request and finding.package_request.driver:
            status.settle_driver_version(finding.package_request.driver)
