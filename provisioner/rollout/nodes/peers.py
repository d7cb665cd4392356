"""A node whose findings depend on its peers is judged again, once they have had their turns."""

from collections.abc import Sequence

from provisioner.model.finding import Trait
from provisioner.rollout.nodes.run import Run
from provisioner.status import Status

# Between the looks. Daemons that have just started take a while to find each other.
_PAUSES_SECONDS = (2, 4, 8, 16, 30)


def await_connections(run: Run, statuses: Sequence[Status]) -> None:
    changed = {s.node.imex.domain for s in statuses if s.done or s.was_recovered}
    members = [s for s in statuses if s.node.imex.domain in changed and not s.failure]
    run.survey.look([status for status in members if status.shows(Trait.DEPENDS_ON_PEERS)])
    for seconds in _PAUSES_SECONDS:
        # A domain with a member whose work is not done will not connect, however long we wait.
        unfinished = {s.node.imex.domain for s in statuses if s.is_stopped or s.plan.changes}
        waiting = [s for s in members if _may_connect(s) and s.node.imex.domain not in unfinished]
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


def _may_connect(status: Status) -> bool:
    return any(
        finding.has(Trait.DEPENDS_ON_PEERS) and finding.has(Trait.TRANSIENT)
        for finding in status.plan.findings
    )
