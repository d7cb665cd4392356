"""Waits for the daemons of an IMEX domain to connect, once their nodes have been changed."""

from collections.abc import Sequence

from provisioner.model.finding import Trait
from provisioner.rollout.nodes.run import Run
from provisioner.rollout.schedulers.protocol import CurrentTurn
from provisioner.status import Status

# Between the looks. Daemons that have just started take a while to find each other.
_PAUSES_SECONDS = (2, 4, 8, 16, 30)


def await_in_turn(run: Run, status: Status, turn: CurrentTurn) -> str | None:
    """For a node whose whole unit is up. Returns why it is still not connected, if it is not."""
    for seconds in _PAUSES_SECONDS:
        if not status.shows(Trait.DEPENDS_ON_PEERS):
            break
        turn.show("wait for its IMEX peers")
        for _ in range(seconds):
            turn.keep_alive()
            run.clock.sleep(1)
        run.survey.look([status])
    if status.failure:
        return status.failure.cause
    return next((f.headline for f in status.plan.findings if f.has(Trait.DEPENDS_ON_PEERS)), None)


def await_connections(run: Run, statuses: Sequence[Status]) -> None:
    """At the end of a run, for the changes that took no common turn."""
    statuses = [status for status in statuses if status.node.imex.domain]
    changed = {s.node.imex.domain for s in statuses if s.done or s.was_recovered}
    members = [s for s in statuses if s.node.imex.domain in changed and not s.failure]
    run.survey.look([status for status in members if status.shows(Trait.DEPENDS_ON_PEERS)])
    in_this_run = {status.name for status in statuses}
    for seconds in _PAUSES_SECONDS:
        # A domain with a member whose work is not done will not connect, however long we wait.
        unfinished = {s.node.imex.domain for s in statuses if s.is_stopped or s.plan.changes}
        finished = [s for s in members if s.node.imex.domain not in unfinished]
        waiting = [s for s in finished if _may_connect(s, in_this_run)]
        if not waiting or run.winding_down.is_set():
            return
        for status in waiting:
            run.show(status.name, "wait for its IMEX peers")
        for _ in range(seconds):
            run.stop_if_cancelled()
            run.clock.sleep(1)
        run.survey.look(waiting)
        for status in waiting:
            run.show(status.name, None)


def _may_connect(status: Status, in_this_run: set[str]) -> bool:
    """If the run has mended every member, a refusal may be older than the last one's restart."""
    members = status.node.imex_domain.members if status.node.imex_domain else ()
    has_all = all(each.name in in_this_run or each.is_out_of_service for each in members)
    return any(
        finding.has(Trait.DEPENDS_ON_PEERS) and (has_all or finding.has(Trait.TRANSIENT))
        for finding in status.plan.findings
    )
