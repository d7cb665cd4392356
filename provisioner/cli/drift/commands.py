"""The flags and help of remediate and schedule."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from provisioner.cli import flags
from provisioner.cli.options import Options
from provisioner.cli.streams import despite_lost_output


@click.command()
@flags.inventory
@flags.limit
@flags.as_json
@flags.connecting
@flags.verbose
def remediate(**options: Any) -> None:
    """Check the nodes, and make the permitted repairs.

    This never asks. The inventory's `drift` section says which repairs are permitted, whether nodes
    that are down are quarantined, and where the result is reported.
    """
    from provisioner.cli.drift.remediate import remediate

    sys.exit(despite_lost_output(lambda: remediate(Options(**options))))


@click.command()
@flags.inventory
@flags.limit
@click.option("--every", metavar="DURATION", help="Wait this long between runs, such as 15m.")
@click.option(
    "--print", "action", flag_value="print", help="Print the systemd units, and install nothing."
)
@click.option("--status", "action", flag_value="status", help="Show the timer and its last run.")
@click.option(
    "--remove", "action", flag_value="remove", help="Stop the timer and remove its units."
)
@click.option(
    "--user/--system",
    default=None,
    help="Use your own systemd or the system's. The default is --system for root, and --user "
    "for anyone else.",
)
@click.option(
    "--env-file",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    metavar="FILE",
    help="Give each run the NAME=value lines in FILE, for the inventory's secrets and its "
    "nodes_from.",
)
@flags.forks
def schedule(
    every: str | None, action: str | None, user: bool | None, env_file: Path | None, **options: Any
) -> None:
    """Run `remediate` from a systemd timer."""
    from provisioner.cli.drift.schedule import schedule

    for_user = os.geteuid() != 0 if user is None else user
    sys.exit(schedule(Options(as_json=False, **options), for_user, env_file, every, action))


COMMANDS = (remediate, schedule)
