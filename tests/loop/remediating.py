"""The whole of `remediate` on a fake fleet: its quarantine, with the repairs in between."""

from provisioner.drift.permission import unattended
from provisioner.drift.quarantine import QuarantineKeeper
from provisioner.rollout.nodes.apply import apply
from provisioner.rollout.nodes.run import Run
from provisioner.rollout.nodes.survey import Survey
from provisioner.status import Status
from tests.loop.fleet import Result


def remediate(fleet, limit=None):
    """The result also has the run's `keeper`."""
    inventory, identity = fleet.inventory(), fleet.identity()
    names = limit or [node.name for node in inventory.managed]
    result = Result({name: Status(inventory.nodes[name]) for name in names})
    statuses = list(result.values())
    context = fleet.context(inventory, identity)
    survey = Survey(context.engine, identity)
    survey.look(statuses)
    run = Run(**vars(context), permission=unattended(inventory, identity), survey=survey)
    result.keeper = QuarantineKeeper(inventory, run.schedulers, run.engine, survey, identity)
    result.keeper.around(statuses, repair=lambda: apply(run, statuses))
    return result
