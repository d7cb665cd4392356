"""Run the loop with the real engine, schedulers and clock, for `apply` and `remediate`."""

from provisioner.cli.nodes.scheduling import schedulers_of
from provisioner.cli.session import (
    ERR,
    Session,
    winding_down,
)
from provisioner.clock import SYSTEM_CLOCK
from provisioner.engine.log import state_folder
from provisioner.report.progress import Progress
from provisioner.rollout.nodes.apply import apply as apply_to_nodes
from provisioner.rollout.nodes.permission import NodePermission
from provisioner.rollout.nodes.run import Run
from provisioner.rollout.workers import Threads


def converge(session: Session, permission: NodePermission) -> None:
    inventory, engine = session.inventory, session.engine
    with winding_down() as asked_to_stop, Progress(ERR, "Applying") as progress:
        run = Run(
            inventory,
            session.identity,
            engine,
            schedulers_of(session),
            SYSTEM_CLOCK,
            Threads(),
            show=progress,
            show_tally=progress.tally,
            winding_down=asked_to_stop,
            state_folder=state_folder(),
            permission=permission,
            survey=session.survey,
        )
        apply_to_nodes(run, session.statuses)
