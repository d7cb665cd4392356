"""check: probe the nodes, and report how they differ from the inventory."""

from pathlib import Path

from provisioner.cli.nodes.scheduling import schedulers_of
from provisioner.cli.options import Options
from provisioner.cli.problems import refuse
from provisioner.cli.session import OUT, Session, print_markdown, surveyed
from provisioner.inventory.errors import Problem
from provisioner.plan import saved_facts
from provisioner.remote.shell import put
from provisioner.report import page
from provisioner.report.markdown import summary
from provisioner.report.terminal import Terminal
from provisioner.rollout.quarantined import warn_of_quarantines
from provisioner.rollout.turns.halting import forecast_halt
from provisioner.status import compare_gpus, exit_code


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
                put(str(html), page.html(f"GPU fleet: {options.inventory_name}", statuses).encode())
            except OSError as error:
                refuse(options, Problem(0, "--html", str(error)))
        _report(session)
        return exit_code(statuses)


def _report(session: Session) -> None:
    options, statuses = session.options, session.statuses
    halt = forecast_halt(session.inventory, statuses)

    def on_terminal(terminal: Terminal) -> None:
        inventory = options.inventory_flags
        commands = f"provisioner apply {inventory}", f"provisioner acknowledge {inventory}"
        terminal.findings(statuses, *commands)
        terminal.census(statuses)
        if halt:
            OUT.out(halt)

    if options.as_markdown:
        compare_gpus(statuses)
        title = options.inventory_name
        print_markdown(summary.of_check(title, statuses, session.out_of_service, halt))
    else:
        session.report(lambda _: [], on_terminal)
