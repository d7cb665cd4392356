"""Fetch what disruptive transactions need, and see that it fits, while nodes still serve."""

from collections.abc import Sequence
from dataclasses import replace

from provisioner.components.packages import interruption
from provisioner.components.packages.fixes import Transact
from provisioner.engine.calls import Download
from provisioner.rollout.nodes.run import Run
from provisioner.status import Status

_STEP = "download packages"


def download(run: Run, statuses: Sequence[Status]) -> None:
    failed = _download(run, statuses)
    # A mirror that has moved on may still have the versions of an update or a saved plan, under
    # other names. If it has not, the new plan says which are gone.
    held = [each for each in failed if each.node.updates.versions or each.node.reviewed]
    if held:
        for status in held:
            status.forget_answers()
        run.survey.look(held)
        _download(run, [status for status in held if not status.failure])


def _download(run: Run, statuses: Sequence[Status]) -> list[Status]:
    """Returns the nodes on which it failed."""
    calls = {
        status: _call(status, change.fix)
        for status in statuses
        for change in status.plan.changes
        if isinstance(change.fix, Transact)
    }
    for status in calls:
        run.show(status.name, _STEP)
    outcomes = run.engine.call({status.node: call for status, call in calls.items()})
    for status in calls:
        failure = outcomes[status.name].failure
        if failure:
            status.fail(replace(failure, step=_STEP))
        run.show(status.name, None)
    return [status for status in calls if status.failure]


def _call(status: Status, fix: Transact) -> Download:
    assert status.facts
    if interruption.is_others_work(status.facts):
        # The node then refuses any half-installed package.
        return Download(replace(fix.request, finish=()), fix.operations)
    return Download(fix.request, fix.operations)
