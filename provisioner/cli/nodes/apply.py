"""apply: show the plan, ask, and run the loop."""

from pathlib import Path

from provisioner.cli.confirming import if_confirmed, is_confirmed, names_at, needs_terminal
from provisioner.cli.nodes.converging import converge
from provisioner.cli.nodes.plan_file import surveyed_by_plan
from provisioner.cli.nodes.scheduling import order_of
from provisioner.cli.options import Options
from provisioner.cli.problems import warn
from provisioner.cli.session import (
    ERR,
    OUT,
    surveyed,
    tell,
)
from provisioner.inventory.names import compress
from provisioner.model.finding import Disruption
from provisioner.model.order import Order
from provisioner.report.progress import Progress
from provisioner.report.terminal import Terminal
from provisioner.rollout.nodes.permission import NodePermission
from provisioner.rollout.permission import decline
from provisioner.status import compare_gpus, exit_code


def apply(options: Options, yes: bool, saved_plan: Path | None = None) -> int:
    console = ERR if options.as_json else OUT
    if saved_plan:
        surveying = surveyed_by_plan(options, saved_plan)
    else:
        surveying = surveyed(options, lambda: needs_terminal(options, yes))
    with surveying as session:
        warn(options, session.inventory)
        statuses = session.statuses
        permission = NodePermission(
            session.allowed,
            options.ignore_busy,
            session.identity,
            options.no_rollback,
            ignore_outages=options.ignore_outages,
        )
        try:
            with Progress(ERR, "Waiting for an earlier run's package work"):
                session.survey.await_orphans(statuses)
            has_work = any(status.plan.changes or status.is_unfinished for status in statuses)
            must_ask = has_work and not (yes or saved_plan)
            if must_ask:
                permission = if_confirmed(permission, options, statuses)
            if has_work:
                compare_gpus(statuses)
                terminal = Terminal(console, session.log)
                terminal.plan(statuses, whole=False)
                order = order_of(session, permission)
                terminal.order(order)
                if must_ask and (sentence := at_stake(permission, order, session.inventory.budget)):
                    tell(f"\n{sentence}")
            if must_ask and not is_confirmed():
                decline(statuses)
            else:
                converge(session, permission)
            if has_work:
                console.print()
        finally:
            session.report(
                lambda status: status.done,
                lambda terminal: terminal.applied(statuses),
                applied=True,
            )
        return exit_code(statuses)


def at_stake(permission: NodePermission, order: Order, budget: int) -> str | None:
    """What a yes would permit."""
    verbs = {Disruption.REBOOT: "reboot", Disruption.RESTART: "restart services on"}
    named = {verb: names_at(level, permission) for level, verb in verbs.items()}
    actions = [f"{verb} {names}" for verb, names in named.items() if names]
    if order.only_drained:
        actions.append(f"drain {compress(order.only_drained)} as part of a unit")
    return f"This may {' and '.join(actions)}, {budget} at a time." if actions else None
