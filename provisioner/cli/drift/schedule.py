"""`schedule`: installs, shows or removes the timer that runs `remediate`."""

import re
from pathlib import Path

import click

from provisioner.cli.loading import select_from_inventory
from provisioner.cli.options import Options
from provisioner.cli.problems import as_line, refuse, refuse_inventory, warn
from provisioner.drift.systemd import ScheduleError, Systemd
from provisioner.drift.timer import Timer
from provisioner.inventory.errors import InventoryError, Problem
from provisioner.inventory.load import LiveInventoryError
from provisioner.model.values import DURATION, seconds
from provisioner.report.text import printable

_EXIT_NOT_SCHEDULED = 3


def schedule(
    options: Options, for_user: bool, env_file: Path | None, every: str | None, action: str | None
) -> int:
    """`action` is "print", "status" or "remove". Without one, the timer is installed."""
    timer = Timer(
        name=f"provisioner-{options.label}",
        systemd=Systemd(for_user),
        inventories=options.inventories,
        limit=options.limit,
        forks=options.forks,
        env_file=env_file,
    )
    try:
        if action == "status":
            return _show_status(timer)
        if action == "remove":
            timer.remove()
            click.echo("This inventory and selection have no schedule now.")
            return 0
        if not every or not re.fullmatch(DURATION, every):
            refuse(options, Problem(0, "--every", "must be a duration such as 15m or 1h"))
        nodes = _selected_nodes(options, has_env_file=env_file is not None)
        if env_file and not str(env_file).isprintable():
            refuse(options, Problem(0, "--env-file", "must be a path without control characters"))
        if action == "print":
            _print_units(timer, seconds(every))
        else:
            _install(timer, seconds(every), nodes)
    except (ScheduleError, OSError) as error:
        click.echo(printable(str(error)), err=True)
        return 1
    return 0


def _selected_nodes(options: Options, has_env_file: bool) -> list[str]:
    """A bad inventory or --limit is refused now, and not at the first run."""
    try:
        selected = select_from_inventory(options)
    except InventoryError as error:
        if not (has_env_file and isinstance(error, LiveInventoryError) and error.source_failed):
            refuse_inventory(options, error)
        # The source's token may be only in that file. The unit's trial run then judges.
        click.echo(f"Without --env-file, {as_line(error.problems[0])}", err=True)
        return []
    nodes = selected.over_ssh(options)
    warn(options, selected.inventory)
    return [node.name for node in nodes]


def _print_units(timer: Timer, pause_seconds: int) -> None:
    units = timer.units(pause_seconds)
    click.echo("\n".join(f"# {path}\n{text}" for path, text in units.items()), nl=False)


def _install(timer: Timer, pause_seconds: int, nodes: list[str]) -> None:
    timer.install(pause_seconds, nodes)
    journalctl = " ".join(timer.systemd.command("journalctl", "-u", timer.name))
    click.echo(f"{timer.name}.timer is on. Its output: {journalctl}")
    if timer.systemd.for_user:
        click.echo("It runs only while you are logged in, unless you run `loginctl enable-linger`.")


def _show_status(timer: Timer) -> int:
    status = timer.status()
    if status is None:
        click.echo("This inventory and selection have no schedule.")
        return _EXIT_NOT_SCHEDULED
    if status.last_ended:
        last_run = f"ended {status.last_ended}, with exit {status.last_exit_code}"
    else:
        last_run = "has not ended yet"
    click.echo(f"{timer.name}.timer is {status.state}. Its last run {last_run}.")
    click.echo(status.next_run)
    return 0 if status.state == "active" else _EXIT_NOT_SCHEDULED
