"""`apply`: harmless work everywhere at once, then disruptive work in turns, within the budget."""

from collections.abc import Sequence

from provisioner.engine.events import Failure
from provisioner.model.finding import Disruption
from provisioner.rollout import passes
from provisioner.rollout.left_closed import warn_of_closed_nodes
from provisioner.rollout.nodes import changes, downloads, locks, peers
from provisioner.rollout.nodes.run import Run
from provisioner.rollout.nodes.subject import NodeClaims, NodeSubject
from provisioner.rollout.quarantined import warn_of_quarantines
from provisioner.rollout.release import released_nodes
from provisioner.rollout.turns.halting import halted
from provisioner.rollout.turns.queue import TurnQueue
from provisioner.rollout.turns.slots import Slots
from provisioner.rollout.turns.taken_down import ControllerNotes
from provisioner.stage import Transition
from provisioner.status import Status

_CONTROL_UNITS = ("k0scontroller", "k3s", "rke2-server")
_NOT_SEEN_AGAIN = halted("the run was stopped before it had looked at the node again")


def apply(run: Run, statuses: Sequence[Status]) -> None:
    """Converge nodes that have been surveyed. What became of each is left in its status."""
    permission = run.permission
    queue: list[Status] = []
    found_released = [status for status in statuses if _is_released(status)]
    try:
        _forget_mended_failures(run, statuses)
        with_harmless_work = _do_harmless_work(run, statuses)

        wanting_turns = [status for status in statuses if permission.wants_turn(status)]
        if not run.winding_down.is_set():
            downloads.download(run, [s for s in wanting_turns if permission.could_disrupt(s)])
        # A node that waits for its turn is not locked, or other runs would count it as out.
        locks.unlock(run, statuses)
        queue = [status for status in wanting_turns if not status.failure]
        if queue:
            _give_turns(run, statuses, queue)

        _look_again(run, statuses, worked_on={*with_harmless_work, *wanting_turns})
        peers.await_connections(run, statuses)
        warn_of_closed_nodes(run.schedulers, statuses)
        if run.inventory.drift.quarantine and not permission.is_unattended:
            warn_of_quarantines(run.schedulers, statuses)
    except BaseException:
        for status in statuses:
            if queue and status.state == "ok":
                status.leave_waiting(_NOT_SEEN_AGAIN)
        raise
    finally:
        _end_interrupted_work(run, statuses)
        passes.explain_unfinished(statuses, permission.obstacle)
        locks.unlock(run, statuses)
        _forget_ended_releases(run, found_released)
        _fail_unrepeated_repairs(statuses)


def _is_released(status: Status) -> bool:
    return status.facts is not None and released_nodes.is_released(status.node, status.facts)


def _forget_ended_releases(run: Run, found_released: Sequence[Status]) -> None:
    for status in found_released:
        has_had_pass = status.facts is not None and not _is_released(status)
        if has_had_pass or run.memories[status.name].has_adopted:
            released_nodes.forget(status.node)


def _forget_mended_failures(run: Run, statuses: Sequence[Status]) -> None:
    """A run from elsewhere may have brought back a node that one from here had lost."""
    notes = ControllerNotes(run)
    failures = {note.node: note for note in notes.read() if note.failed}
    seemingly_back = [s for s in statuses if s.name in failures and _is_in_service(s)]
    # The node may have been lost since the survey, such as while the prompt waited.
    run.survey.look(seemingly_back)
    notes.remove(failures[status.name] for status in seemingly_back if _is_in_service(status))


def _is_in_service(status: Status) -> bool:
    if status.failure or not status.facts:
        return False
    return not (status.is_unfinished or status.facts.host.lock)


def _do_harmless_work(run: Run, statuses: Sequence[Status]) -> list[Status]:
    """Returns the nodes that had any. To remove a stale lock is such work too."""
    with_work = [
        status
        for status in statuses
        if run.permission.next_pass(status, Disruption.SAFE) or locks.is_stale(run, status)
        if not (run.permission.is_unattended and _is_released(status))
    ]
    locks.lock(run, with_work)
    changes.converge(run, with_work, Disruption.SAFE)
    for status in with_work:
        run.end_work(status)
    return with_work


def slots_for(run: Run) -> Slots:
    inventory, permission = run.inventory, run.permission
    return Slots(
        inventory.budget,
        inventory.rollout.max_failures,
        permission.ignore_outages,
        inventory.topology(inventory.managed),
        # A repair only brings back what was there, and a timer cannot wait.
        needs_soak=bool(inventory.rollout.soak) and not permission.is_unattended,
        max_nodes=permission.max_nodes,
        at_once=run.turns_at_once,
    )


def _give_turns(run: Run, statuses: Sequence[Status], queue: Sequence[Status]) -> None:
    slots = slots_for(run)
    turns = TurnQueue(
        run,
        NodeClaims(run, checks_again=len(queue) > 1),
        slots,
        witnesses=[status.name for status in statuses if _may_be_written_on(status)],
        control_plane={status.name for status in statuses if runs_control_plane(status)},
    )
    queued = set(queue)
    bystanders = [
        NodeSubject(run, status)
        for status in statuses
        if status.facts and status not in queued
        if slots.canaries.needs_soak or status.name in slots.topology.units
    ]
    subjects = [NodeSubject(run, status) for status in queue]
    turns.give_turns(subjects, bystanders, selected={status.name for status in statuses})


def runs_control_plane(status: Status) -> bool:
    units = status.facts.runtime.units if status.facts else {}
    return any(name in _CONTROL_UNITS and unit.active for name, unit in units.items())


def _may_be_written_on(status: Status) -> bool:
    if status.failure or _is_released(status):
        return False
    return not any(finding.blocks for finding in status.findings)


def _look_again(run: Run, statuses: Sequence[Status], worked_on: set[Status]) -> None:
    """No node is called good on the strength of a look from before the work on others."""
    if worked_on:
        good = [status for status in statuses if status.state in ("ok", "changed")]
        run.survey.look([status for status in good if worked_on != {status}])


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
