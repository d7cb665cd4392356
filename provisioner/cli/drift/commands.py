"""Keeping a fleet right."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from provisioner.cli.flags import (
    as_json,
    connecting,
    forks,
    inventory,
    limit,
    verbose,
)
from provisioner.cli.options import Options


@click.command()
@inventory
@limit
@as_json
@connecting
@verbose
def remediate(**options: Any) -> None:
    """Check, then make the repairs that `drift` permits."""
    from provisioner.cli.remediate import remediate

    sys.exit(remediate(Options(**options)))


@click.command()
@inventory
@limit
@click.option("--every", metavar="DURATION", help="The pause between runs, such as 15m.")
@click.option("--print", "action", flag_value="print", help="Show the units, and install nothing.")
@click.option("--status", "action", flag_value="status", help="Show the timer and its last run.")
@click.option("--remove", "action", flag_value="remove", help="Remove the units.")
@click.option("--user/--system", default=None, help="Whose systemd. [default: system for root]")
@click.option(
    "--env-file",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    metavar="FILE",
    help="NAME=value lines, for the inventory's secrets.",
)
@forks
def schedule(
    every: str | None, action: str | None, user: bool | None, env_file: Path | None, **options: Any
) -> None:
    """Run `remediate` from a systemd timer."""
    from provisioner.cli.schedule import Schedule, schedule

    for_user = os.geteuid() != 0 if user is None else user
    sys.exit(
        schedule(Schedule(Options(as_json=False, **options), for_user, env_file), every, action)
    )


@click.command()
@inventory
@limit
@as_json
@click.option(
    "--last", type=click.IntRange(1), default=20, show_default=True, help="Entries a node."
)
@connecting
def history(last: int, **options: Any) -> None:
    """Show what this tool has done to each node."""
    from provisioner.cli import journal_commands

    sys.exit(journal_commands.history(Options(**options), last))


@click.command()
@inventory
@limit
@as_json
@click.option("--reason", required=True, metavar="TEXT", help="Shown to whoever is held back.")
@connecting
def pause(reason: str, **options: Any) -> None:
    """Hold nodes back from every run."""
    from provisioner.cli import journal_commands

    sys.exit(journal_commands.pause(Options(**options), reason))


@click.command()
@inventory
@limit
@as_json
@connecting
def resume(**options: Any) -> None:
    """End a pause."""
    from provisioner.cli import journal_commands

    sys.exit(journal_commands.pause(Options(**options), None))


COMMANDS = (remediate, schedule, history, pause, resume)
