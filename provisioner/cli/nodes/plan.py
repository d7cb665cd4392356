"""plan: show what `apply` would do, and in which order."""

import gc
from pathlib import Path

from provisioner.cli.loading import selection
from provisioner.cli.nodes import plan_file
from provisioner.cli.nodes.scheduling import order_of
from provisioner.cli.options import Options
from provisioner.cli.problems import refuse, warn
from provisioner.cli.session import refuse_two_formats, report, surveyed
from provisioner.clock import SYSTEM_CLOCK
from provisioner.engine.log import state_folder
from provisioner.inventory.errors import Problem
from provisioner.inventory.model import Inventory
from provisioner.model.finding import Disruption
from provisioner.model.garbage import without_garbage_collection
from provisioner.model.order import Order
from provisioner.report.terminal import Terminal
from provisioner.rollout.identity import Identity
from provisioner.rollout.nodes.permission import NodePermission
from provisioner.rollout.nodes.survey import from_saved
from provisioner.rollout.preview.order import preview
from provisioner.status import Status, exit_code


def plan(options: Options, folder: Path | None, output: Path | None) -> int:
    def show(
        inventory: Inventory,
        statuses: list[Status],
        out_of_service: dict[str, str],
        log: Path | None,
        order: Order,
    ) -> int:
        def on_terminal(terminal: Terminal) -> None:
            terminal.plan(statuses, whole=True)
            terminal.order(order)

        warn(options, inventory)
        if output:
            plan_file.save(options, output, inventory, statuses)
        report(
            options,
            statuses,
            out_of_service,
            log,
            lambda status: status.plan.changes,
            on_terminal,
            order=order,
        )
        if output:
            plan_file.tell_how_to_apply(options, output, statuses)
        return exit_code(statuses)

    refuse_two_formats(options)
    if output:
        plan_file.check_destination(options, output)
    if folder and options.update:
        message = "cannot go with --facts: only the nodes can tell what their repositories offer"
        refuse(options, Problem(0, "--update", message))
    if folder and options.retry:
        refuse(options, Problem(0, "--retry", "cannot go with --facts: plan from the nodes"))
    if folder:
        selected = selection(options)
        # A fleet's facts are millions of objects, in which the collector would find no garbage.
        with without_garbage_collection():
            saved = from_saved(selected.over_ssh(options), folder)
            gc.freeze()  # later collections pass them over too
        permission, now = _all_permitted(Identity()), SYSTEM_CLOCK.now()
        inventory, forks = selected.inventory, options.forks
        order = preview(inventory, saved, permission, None, now, state_folder(), forks)
        return show(selected.inventory, saved, selected.out_of_service, None, order)
    with surveyed(options) as session:
        order = order_of(session, _all_permitted(session.identity))
        return show(session.inventory, session.statuses, session.out_of_service, session.log, order)


def _all_permitted(identity: Identity) -> NodePermission:
    return NodePermission(Disruption.REBOOT, ignore_busy=False, identity=identity, no_rollback=True)
