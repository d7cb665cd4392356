"""check, plan, render and apply: call, print, and return the exit code."""

import shlex
from pathlib import Path

from provisioner.cli.confirming import if_confirmed, is_confirmed, names_at, needs_terminal
from provisioner.cli.loading import refuse, selection
from provisioner.cli.options import Options
from provisioner.cli.session import (
    ERR,
    OUT,
    Session,
    report,
    surveyed,
    tell,
    winding_down,
)
from provisioner.clock import SYSTEM_CLOCK
from provisioner.components.boot.fixes import Reboot
from provisioner.engine import export
from provisioner.engine.log import state_folder
from provisioner.inventory.errors import Problem
from provisioner.inventory.names import compress
from provisioner.model.finding import Disruption
from provisioner.model.order import Order
from provisioner.plan import saved_facts
from provisioner.plan.plan import Change
from provisioner.remote.shell import put
from provisioner.report import page
from provisioner.report.progress import Progress
from provisioner.report.terminal import Terminal
from provisioner.rollout.identity import Identity
from provisioner.rollout.nodes.apply import apply as apply_to_nodes
from provisioner.rollout.nodes.permission import NodePermission
from provisioner.rollout.nodes.run import Run
from provisioner.rollout.nodes.survey import from_saved
from provisioner.rollout.permission import decline
from provisioner.rollout.preview.order import preview
from provisioner.rollout.quarantined import warn_of_quarantines
from provisioner.rollout.schedulers import configured
from provisioner.rollout.schedulers.protocol import Scheduler
from provisioner.rollout.turns.halting import forecast_halt
from provisioner.rollout.workers import Threads
from provisioner.status import Status, compare_gpus, exit_code


def check(options: Options, folder: Path | None, html: Path | None) -> int:
    def make_folder() -> None:
        if folder:
            folder.mkdir(parents=True, exist_ok=True)

    with surveyed(options, make_folder) as session:
        statuses = session.statuses
        if session.inventory.drift.quarantine:
            warn_of_quarantines(schedulers_of(session), statuses)
        if folder:
            try:
                for status in statuses:
                    saved_facts.save(folder, status.name, status.raw, status.answers)
            except OSError as error:
                refuse(options, Problem(0, "--save-facts", str(error)))
        if html:
            compare_gpus(statuses)
            try:
                put(str(html), page.html(f"GPU fleet: {options.inventory.name}", statuses).encode())
            except OSError as error:
                refuse(options, Problem(0, "--html", str(error)))
        inventory = shlex.quote(str(options.inventory))
        commands = f"provisioner apply -i {inventory}", f"provisioner acknowledge -i {inventory}"
        session.report(lambda _: [], lambda terminal: terminal.findings(statuses, *commands))
        halt = forecast_halt(session.inventory, statuses)
        if halt and not options.as_json:
            OUT.out(halt)
        return exit_code(statuses)


def plan(options: Options, folder: Path | None) -> int:
    def show(
        statuses: list[Status], out_of_service: dict[str, str], log: Path | None, order: Order
    ) -> int:
        def on_terminal(terminal: Terminal) -> None:
            terminal.plan(statuses, whole=True)
            terminal.order(order)

        report(
            options,
            statuses,
            out_of_service,
            log,
            lambda status: status.plan.changes,
            on_terminal,
            order=order,
        )
        return exit_code(statuses)

    if folder and options.update:
        message = "cannot go with --facts: only the nodes can tell what their repositories offer"
        refuse(options, Problem(0, "--update", message))
    if folder:
        selected = selection(options)
        saved = [from_saved(node, folder) for node in selected.over_ssh(options)]
        permission, now = _all_permitted(Identity()), SYSTEM_CLOCK.now()
        order = preview(selected.inventory, saved, permission, None, now, state_folder())
        return show(saved, selected.out_of_service, None, order)
    with surveyed(options) as session:
        order = _order(session, _all_permitted(session.identity))
        return show(session.statuses, session.out_of_service, session.log, order)


def _all_permitted(identity: Identity) -> NodePermission:
    return NodePermission(Disruption.REBOOT, ignore_busy=False, identity=identity, no_rollback=True)


def _order(session: Session, permission: NodePermission) -> Order:
    schedulers, now = schedulers_of(session), SYSTEM_CLOCK.now()
    return preview(session.inventory, session.statuses, permission, schedulers, now, state_folder())


def render(options: Options, folder: Path) -> int:
    with surveyed(options, lambda: export.check_folder(folder)) as session:
        statuses = session.statuses
        permission = NodePermission(session.allowed, options.ignore_busy, session.identity)
        due = {status: _without_reboot(permission.next_pass(status)) for status in statuses}
        fixes = {s.node: [c.fix for c in changes] for s, changes in due.items() if changes}
        try:
            export.write(folder, fixes)
        except OSError as error:
            refuse(options, Problem(0, "--output", str(error)))
        session.report(due.__getitem__, lambda terminal: terminal.rendered(due))
        files = [shlex.quote(str(folder / name)) for name in ("inventory.json", "playbook.yml")]
        say = tell if options.as_json else OUT.out
        say(
            f"\nWrote the next pass. Run it with: ansible-playbook -i {' '.join(files)}\n"
            "It takes no lock, drains no node, does not reboot and does not verify the result."
        )
        # Changes are what `render` is for. Only a node that it could not plan for counts.
        return exit_code(status for status in statuses if status.failure or not status.plan.changes)


def _without_reboot(changes: list[Change]) -> list[Change]:
    return [change for change in changes if not isinstance(change.fix, Reboot)]


def apply(options: Options, yes: bool) -> int:
    console = ERR if options.as_json else OUT
    with surveyed(options, lambda: needs_terminal(options, yes)) as session:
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
            must_ask = has_work and not yes
            if must_ask:
                permission = if_confirmed(permission, options, statuses)
            if has_work:
                compare_gpus(statuses)
                terminal = Terminal(console, session.log)
                terminal.plan(statuses, whole=False)
                order = _order(session, permission)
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


def schedulers_of(session: Session) -> list[Scheduler]:
    log = session.engine.log.write
    return configured.schedulers(
        session.inventory, SYSTEM_CLOCK, log, state_folder(), caller=session.engine
    )


def converge(session: Session, permission: NodePermission) -> None:
    """Run the loop with the real engine, schedulers and clock."""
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
