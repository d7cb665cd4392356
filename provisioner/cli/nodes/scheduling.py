"""The schedulers of a session's nodes, and the order in which those would get their turns."""

from provisioner.cli.session import (
    Session,
)
from provisioner.clock import SYSTEM_CLOCK
from provisioner.engine.log import state_folder
from provisioner.model.order import Order
from provisioner.rollout.nodes.permission import NodePermission
from provisioner.rollout.preview.order import preview
from provisioner.rollout.schedulers import configured
from provisioner.rollout.schedulers.protocol import Scheduler


def schedulers_of(session: Session) -> list[Scheduler]:
    log = session.engine.log.write
    return configured.schedulers(
        session.inventory, SYSTEM_CLOCK, log, state_folder(), caller=session.engine
    )


def order_of(session: Session, permission: NodePermission) -> Order:
    schedulers, now = schedulers_of(session), SYSTEM_CLOCK.now()
    inventory, forks = session.inventory, session.engine.forks
    return preview(inventory, session.statuses, permission, schedulers, now, state_folder(), forks)
