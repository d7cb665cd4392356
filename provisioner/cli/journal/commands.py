"""The flags and help of history, pause and resume."""

import sys
from typing import Any

import click

from provisioner.cli.flags import as_json, connecting, inventory, limit
from provisioner.cli.options import Options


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
    from provisioner.cli.journal import run

    sys.exit(run.history(Options(**options), last))


@click.command()
@inventory
@limit
@as_json
@click.option("--reason", required=True, metavar="TEXT", help="Shown to whoever is held back.")
@connecting
def pause(reason: str, **options: Any) -> None:
    """Hold nodes back from every run."""
    from provisioner.cli.journal import run

    sys.exit(run.pause(Options(**options), reason))


@click.command()
@inventory
@limit
@as_json
@connecting
def resume(**options: Any) -> None:
    """End a pause."""
    from provisioner.cli.journal import run

    sys.exit(run.pause(Options(**options), None))


COMMANDS = (history, pause, resume)
