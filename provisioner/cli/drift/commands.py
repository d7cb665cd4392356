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
    from provisioner.cli.drift.remediate import remediate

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
    from provisioner.cli.drift.schedule import schedule

    for_user = os.geteuid() != 0 if user is None else user
    sys.exit(schedule(Options(as_json=False, **options), for_user, env_file, every, action))


COMMANDS = (remediate, schedule)
