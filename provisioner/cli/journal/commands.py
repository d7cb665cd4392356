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
    help="Show this many of each node's latest entries, of those that match.",
)
@click.option(
    "--since",
    metavar="WHEN",
    help="Show only the entries from WHEN on: a date (2027-01-02), a time (2027-01-02T14:00), or "
    "a time ago (7d, 12h). It is in UTC, unless it ends with a zone such as +01:00.",
)
@click.option(
    "--until",
    metavar="WHEN",
    help="Show only the entries up to WHEN, in the forms of --since. A date includes its day.",
)
@click.option(
    "--reason",
    metavar="TEXT",
    help="Show only the entries whose reason contains TEXT, in upper or lower case.",
)
@flags.connecting
def history(
    last: int, since: str | None, until: str | None, reason: str | None, **options: Any
) -> None:
    """Show what this tool has done to each node."""
    from provisioner.cli.journal.history import history as run

    sys.exit(run(Options(**options), last, since, until, reason))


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
