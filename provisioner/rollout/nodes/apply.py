"""`apply`: harmless work everywhere at once, then disruptive work in turns, within the budget."""

from collections.abc import Sequence

from provisioner.engine.events import Failure
from provisioner.model.finding import Disruption
from provisioner.rollout import passes
from provisioner.rollout.nodes import changes, downloads, locks
from provisioner.rollout.nodes.fleet import Fleet
from provisioner.rollout.nodes.queue import TurnQueue
from provisioner.rollout.nodes.run import Run
from provisioner.stage import Transition
from provisioner.status import Status


def apply(run: Run, statuses: Sequence[Status]) -> None:
    """Converge nodes that have been surveyed. What became of each is left in its status."""
    permission = run.permission
    fleet = Fleet(run.inventory, run.schedulers, statuses)
    try:
        _do_harmless_work(run, statuses)

        wanting_turns = [status for status in statuses if permission.wants_turn(status)]
        if not run.winding_down.is_set():
            downloads.download(run, [s for s in wanting_turns if permission.could_disrupt(s)])
        queue = [status for status in wanting_turns if not status.failure]

        locks.unlock(run, [status for status in statuses if status not in queue])
        if queue:
            TurnQueue(run, fleet, queue).give_turns()
    finally:
        _end_interrupted_work(run, statuses)
        passes.explain_unfinished(statuses, permission.obstacle)
        locks.unlock(run, statuses)
        _fail_unrepeated_repairs(statuses)


def _do_harmless_work(run: Run, statuses: Sequence[Status]) -> None:
    with_safe_changes = [s for s in statuses if run.permission.next_pass(s, Disruption.SAFE)]
    locks.lock(run, with_safe_changes)
    changes.converge(run, with_safe_changes, Disruption.SAFE)
    for status in with_safe_changes:
        run.end_work(status)


def _end_interrupted_work(run: Run, statuses: Sequence[Status]) -> None:
    """Afterwards the engine can be used again, to unlock the nodes."""
    interrupted = [status for status in statuses if status.stage.is_in_flight]
    for status in interrupted:
        status.fail(Failure("apply", "interrupted: apply again to finish"))
        status.advance(Transition.END_WORK)
    if interrupted:
        run.engine.reap()
    run.engine.cancel.clear()


def _fail_unrepeated_repairs(statuses: Sequence[Status]) -> None:
    """Fail the nodes whose repair was left out because it failed in an earlier run."""
    for status in statuses:
        notes = [
            finding for finding in status.plan.findings if finding.withholding_reason == "repeated"
        ]
        if notes and not status.failure:
            status.fail(Failure("repeat a disruption", notes[0].summary))
