"""check, plan, render and apply: call, print, and return the exit code."""

import shlex
from pathlib import Path

from provisioner.cli.loading import refuse, selection
from provisioner.cli.options import Options
from provisioner.cli.session import (
    ERR,
    OUT,
    Session,
    confirmed,
    needs_terminal,
    report,
    surveyed,
    tell,
    winding_down,
)
from provisioner.clock import SYSTEM_CLOCK
from provisioner.components.boot.fixes import Reboot
from provisioner.engine import export
from provisioner.inventory.errors import Problem
from provisioner.inventory.names import compress
from provisioner.model.finding import Disruption
from provisioner.plan import saved_facts
from provisioner.plan.plan import Change
from provisioner.remote.shell import put
from provisioner.report import page
from provisioner.report.progress import Progress
from provisioner.report.terminal import Terminal
from provisioner.rollout.nodes.apply import apply as apply_to_nodes
from provisioner.rollout.nodes.permission import NodePermission
from provisioner.rollout.nodes.run import Run
from provisioner.rollout.nodes.survey import from_saved
from provisioner.rollout.nodes.verify import is_left_down
from provisioner.rollout.permission import decline, level_to_confirm
from provisioner.rollout.schedulers import configured
from provisioner.status import Status, exit_code


def check(options: Options, folder: Path | None, html: Path | None) -> int:
    def make_folder() -> None:
        if folder:
            folder.mkdir(parents=True, exist_ok=True)

    with surveyed(options, make_folder) as session:
        statuses = session.statuses
        if folder:
            try:
                for status in statuses:
                    saved_facts.save(folder, status.name, status.raw, status.answers)
            except OSError as error:
                refuse(options, Problem(0, "--save-facts", str(error)))
        if html:
            try:
                put(str(html), page.html(f"GPU fleet: {options.inventory.name}", statuses).encode())
            except OSError as error:
                refuse(options, Problem(0, "--html", str(error)))
        command = f"provisioner apply -i {shlex.quote(str(options.inventory))}"
        report(
            options, statuses, session.log, lambda _: [], lambda t: t.findings(statuses, command)
        )
        return exit_code(statuses)


def plan(options: Options, folder: Path | None) -> int:
    def show(statuses: list[Status], log: Path | None) -> int:
        report(
            options, statuses, log, lambda s: s.plan.changes, lambda t: t.plan(statuses, whole=True)
        )
        return exit_code(statuses)

    if folder:
        return show([from_saved(node, folder) for node in selection(options)[1]], None)
    with surveyed(options) as session:
        return show(session.statuses, session.log)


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
        report(options, statuses, session.log, due.__getitem__, lambda t: t.rendered(due))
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
        try:
            with Progress(ERR, "Waiting for an earlier run's package work"):
                session.survey.await_orphans(statuses)
            has_work = any(status.plan.changes or is_left_down(status) for status in statuses)
            level: Disruption | None = session.allowed
            if has_work:
                Terminal(console, session.log).plan(statuses, whole=False)
            if has_work and not yes:
                level = _ask(session)
            if level is None:
                decline(statuses)
            else:
                permission = NodePermission(
                    level, options.ignore_busy, session.identity, options.no_rollback
                )
                converge(session, permission)
            if has_work:
                console.print()
        finally:
            report(
                options,
                statuses,
                session.log,
                lambda status: status.done,
                lambda terminal: terminal.applied(statuses),
                applied=True,
            )
        return exit_code(statuses)


def _ask(session: Session) -> Disruption | None:
    """The level that the user grants, or None if they decline."""
    at_most = session.allowed if session.options.allow else Disruption.REBOOT
    level = level_to_confirm(session.statuses, at_most)
    if level > Disruption.SAFE:
        names = compress(
            status.name
            for status in session.statuses
            if status.plan.forecast is not None and status.plan.forecast >= level
        )
        size = session.inventory.rollout.budget(len(session.inventory.managed))
        verb = "reboot" if level == Disruption.REBOOT else "restart services on"
        tell(f"\nThis may {verb} {names}, {size} at a time.")
    return level if confirmed() else None


def converge(session: Session, permission: NodePermission) -> None:
    """Run the loop with the real engine, schedulers and clock."""
    with winding_down() as asked_to_stop, Progress(ERR, "Applying") as progress:
        run = Run(
            session.inventory,
            permission,
            session.survey,
            session.engine,
            configured.schedulers(session.inventory, SYSTEM_CLOCK),
            SYSTEM_CLOCK,
            show=progress,
            winding_down=asked_to_stop,
        )
        apply_to_nodes(run, session.statuses)
