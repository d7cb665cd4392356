"""The flags and help of history, pause, resume and acknowledge."""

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
    "--last",
    type=click.IntRange(1),
    default=20,
    show_default=True,
    help="Show this many of each node's latest entries.",
)
@flags.connecting
def history(last: int, **options: Any) -> None:
    """Show what this tool has done to each node."""
    from provisioner.cli.journal import run

    sys.exit(run.history(Options(**options), last))


@click.command()
@flags.inventory
@flags.limit
@flags.as_json
@click.option(
    "--reason",
    required=True,
    metavar="TEXT",
    help="Say why. Whoever is held back by the pause sees TEXT.",
)
@flags.connecting
def pause(reason: str, **options: Any) -> None:
    """Keep every run from changing these nodes.

    The pause is stored on each node, and lasts until `resume`.
    """
    from provisioner.cli.journal import run

    sys.exit(run.pause(Options(**options), reason))


@click.command()
@flags.inventory
@flags.limit
@flags.as_json
@flags.connecting
def resume(**options: Any) -> None:
    """Let runs change paused nodes again."""
    from provisioner.cli.journal import run

    sys.exit(run.resume(Options(**options)))


@click.command()
@flags.inventory
@flags.limit
@flags.as_json
@click.option(
    "--reason",
    required=True,
    metavar="TEXT",
    help="Say what was done, such as a ticket's number. `history` shows TEXT.",
)
@flags.connecting
def acknowledge(reason: str, **options: Any) -> None:
    """Say that a person has dealt with these nodes' GPU faults.

    What the kernel has logged so far no longer counts, and repairs start again with a reset. A
    fault that a GPU still reports stays a finding.
    """
    from provisioner.cli.journal import run

    sys.exit(run.acknowledge(Options(**options), reason))


COMMANDS = (history, pause, resume, acknowledge)
