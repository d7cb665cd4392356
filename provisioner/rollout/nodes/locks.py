"""Take and release nodes' locks. A run changes a node only while it holds the lock."""

from collections.abc import Sequence
from typing import Any

from provisioner.components.host.journal import LastTurn
from provisioner.engine.calls import Lock, Unlock
from provisioner.engine.events import Failure
from provisioner.packaging.versions import satisfies
from provisioner.plan import follow_ups
from provisioner.rollout.nodes.run import Run
from provisioner.rollout.turns.halting import JUST_MISSED
from provisioner.stage import Transition
from provisioner.status import Status


def lock(run: Run, statuses: Sequence[Status], claim: bool = False) -> None:
    """Lock, and look again: the plan that was shown is older than the lock.

    With `claim`, other runs are told that the nodes are about to leave service.
    """
    calls = {}
    for status in statuses:
        status.advance(Transition.ASK_FOR_LOCK)
        _keep_resolved_version(status)
        if status.facts:
            run.memories[status.name].remember_gpus(status.facts)
        calls[status.node] = Lock(run.identity.holder(), _token_to_replace(run, status), claim)
    outcomes = run.engine.call(calls)
    run.survey.plan_from_outcomes(statuses, outcomes)
    for status in statuses:
        outcome = outcomes[status.name]
        # A node that failed halfway may have been locked, so it is unlocked like the others.
        is_in_doubt = outcome.failure is not None and not outcome.failure.unreachable
        if outcome.reply.get("locked") or is_in_doubt:
            status.advance(Transition.GET_LOCK)
            continue
        status.advance(Transition.MISS_LOCK)
        if status.plan.changes and not status.failure:
            status.leave_waiting(JUST_MISSED)


def unlock(run: Run, statuses: Sequence[Status]) -> None:
    """Also leave in each node's journal what the run has learnt of it.

    A node that cannot be reached keeps its lock until that expires.
    """
    calls = {}
    for status in statuses:
        updates = _journal_updates(run, status)
        if updates or status.stage.holds_lock:
            calls[status.node] = Unlock(run.identity.token, returned=False, **updates)
    outcomes = run.engine.call(calls)
    for status in statuses:
        if status.name in outcomes and not outcomes[status.name].failure:
            run.memories[status.name].written()
        if status.stage.holds_lock:
            status.advance(Transition.UNLOCK)


def end_turn(
    run: Run, status: Status, returned: bool, failed: bool, last_turn: LastTurn | None
) -> Failure | None:
    """Unlock a node after its turn. If that fails, it may be tried again."""
    if status.stage.is_in_flight:
        run.end_work(status)
    updates = _journal_updates(run, status)
    if last_turn:
        updates = updates | {"last_turn": last_turn.as_stored()}
    call = Unlock(run.identity.token, returned, failed, **updates)
    failure = run.engine.call({status.node: call})[status.name].failure
    if not failure:
        run.memories[status.name].written()
        status.advance(Transition.UNLOCK)
    return failure


def is_stale(run: Run, status: Status) -> bool:
    """Whether the node has a lock whose run has died, or that this run was told to break."""
    return _token_to_replace(run, status) is not None


def _journal_updates(run: Run, status: Status) -> dict[str, Any]:
    is_persons_run = not run.permission.is_unattended
    updates = run.memories[status.name].journal_updates(status, is_persons_run)
    if "entry" in updates:
        updates = updates | {"entry": run.entry_heading | updates["entry"]}
    # After a failure, the last probe may be from before the last pass.
    if status.node.plan_id and status.facts and status.stage.holds_lock and not status.failure:
        journal = status.facts.host.journal
        left = follow_ups.to_store(status.node.plan_id, journal, status.plan)
        updates = updates | {"follow_ups": left}
    return updates


def _token_to_replace(run: Run, status: Status) -> str | None:
    return run.identity.token_to_replace(status.facts.host.lock if status.facts else None)


def _keep_resolved_version(status: Status) -> None:
    """Install the version that the plan showed, even if the archive moves on during the run."""
    installed = status.facts.driver.library if status.facts else None
    for finding in status.plan.findings:
        request = finding.package_request
        if not (request and request.driver) or request.is_update:
            continue
        if not status.node.updates.driver:
            status.settle_driver_version(request.driver)
        elif not satisfies(installed or "", status.node.driver.version):
            status.settle_first_driver(request.driver)
