"""The flags and help of release."""

import sys
from typing import Any

import click

from provisioner.cli import flags
from provisioner.cli.options import Options


@click.command()
@flags.inventory
@flags.limit
@flags.as_json
@click.option(
    "--purge",
    is_flag=True,
    help="Also remove our sources, drop-ins, units and records. It says what that changes at the "
    "next boot.",
)
@click.option("-y", "--yes", is_flag=True, help="Do not ask for confirmation.")
@flags.break_lock
@flags.verbose
@flags.connecting
def release(purge: bool, yes: bool, **options: Any) -> None:
    """Give nodes back, still working: our holds and journal go.

    It needs --limit, shows what it will remove, and asks. It restarts nothing, reboots nothing
    and removes no package.
    """
    from provisioner.cli.release import run

    sys.exit(run.release(Options(**options), purge, yes))


COMMANDS = (release,)
