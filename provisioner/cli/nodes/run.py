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
from provisioner.components.boot.fixes import Reboot
from provisioner.engine import export
from provisioner.inventory.errors import Problem
from provisioner.inventory.names import compress
from provisioner.model.finding import Disruption
from provisioner.plan import saved_facts as store
from provisioner.remote.shell import put
from provisioner.report import page
from provisioner.report.progress import Progress
from provisioner.report.terminal import Terminal
from provisioner.rollout.nodes import apply as rollout
from provisioner.rollout.nodes import changes as passes
from provisioner.rollout.nodes.survey import from_saved
from provisioner.rollout.nodes.turn import is_left_down
from provisioner.rollout.permission import DECLINED, Permission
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
                    store.save(folder, status.name, status.raw, status.answers)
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
        permission = Permission(session.allowed, options.ignore_busy, session.survey.identity)
        due = {
            s: [c for c in permission.next_pass(s) if not isinstance(c.fix, Reboot)]
            for s in statuses
        }
        fixes = {s.node: [c.fix for c in changes] for s, changes in due.items() if changes}
        try:
            export.write(folder, fixes)
        except OSError as error:
            refuse(options, Problem(0, "--output", str(error)))
        report(options, statuses, session.log, due.__getitem__, lambda t: t.rendered(due))
        files = [shlex.quote(str(folder / name)) for name in ("inventory.json", "playbook.yml")]
        (tell if options.as_json else OUT.out)(
            f"\nWrote the next pass. Run it with: ansible-playbook -i {' '.join(files)}\n"
            "It takes no lock, drains no node, does not reboot and does not verify the result."
        )
        # Changes are what `render` is for. Only a node that it could not plan for counts.
        return exit_code(status for status in statuses if status.failure or not status.plan.changes)


def apply(options: Options, yes: bool) -> int:
    with surveyed(options, lambda: needs_terminal(options, yes)) as session:
        statuses = session.statuses
        try:
            with Progress(ERR, "Waiting for an earlier run's package work"):
                session.survey.await_orphans(statuses)
            has_work = any(status.plan.changes or is_left_down(status) for status in statuses)
            if has_work:
                Terminal(ERR if options.as_json else OUT, session.log).plan(statuses, whole=False)
            _converge(session, session.allowed if yes or not has_work else _ask(session))
            if has_work:
                (ERR if options.as_json else OUT).print()
        finally:
            report(
                options,
                statuses,
                session.log,
                lambda s: s.done,
                lambda t: t.applied(statuses),
                applied=True,
            )
        return exit_code(statuses)


def _ask(session: Session) -> Disruption | None:
    """The level that the user grants: the forecast, unless --allow is lower."""
    forecasts = {s.name: s.plan.forecast for s in session.statuses if s.plan.forecast is not None}
    level = max(forecasts.values(), default=Disruption.SAFE)
    if session.options.allow:
        level = min(level, session.allowed)
    if level:
        names = compress(name for name, forecast in forecasts.items() if forecast >= level)
        size = session.inventory.rollout.budget(len(session.inventory.managed))
        verb = "reboot" if level == Disruption.REBOOT else "restart services on"
        tell(f"\nThis may {verb} {names}, {size} at a time.")
    return level if confirmed() else None


def _converge(session: Session, level: Disruption | None) -> None:
    if level is None:
        for status in session.statuses:
            status.held = DECLINED if status.plan.changes else None
        return
    options = session.options
    converge(
        session,
        Permission(level, options.ignore_busy, session.survey.identity, options.no_rollback),
    )


def converge(session: Session, permission: Permission) -> None:
    with winding_down() as asked, Progress(ERR, "Applying") as progress:
        converger = passes.Converger(session.survey, permission, session.inventory, progress)
        rollout.apply(converger, session.inventory, session.statuses, asked)
