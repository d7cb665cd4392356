"""The flags and help of check, plan, render and apply."""

import sys
from pathlib import Path
from typing import Any

import click

from provisioner.cli import flags
from provisioner.cli.options import Options
from provisioner.cli.streams import despite_lost_output

_as_markdown = click.option(
    "--markdown",
    "as_markdown",
    is_flag=True,
    help="Print a summary in Markdown, which fits a comment on a pull request or a ticket.",
)
_retry = click.option(
    "--retry", is_flag=True, help="Repeat a reboot or restart that did not help before."
)


@click.command()
@flags.inventory
@flags.limit
@flags.as_json
@_as_markdown
@click.option(
    "--save-facts",
    type=flags.FOLDER,
    metavar="DIR",
    help="Save what was seen on each node in DIR, for a later `plan --facts`.",
)
@click.option(
    "--html", type=flags.FILE, metavar="FILE", help="Also write the report to FILE as a web page."
)
@flags.connecting
@flags.verbose
def check(save_facts: Path | None, html: Path | None, **options: Any) -> None:
    """Report the nodes' drift and health.

    Each node is probed and compared with the inventory. Nothing is changed.
    """
    from provisioner.cli.nodes.check import check as run

    sys.exit(run(Options(**options), save_facts, html))


@click.command()
@flags.inventory
@flags.limit
@flags.as_json
@_as_markdown
@click.option(
    "--facts",
    type=flags.EXISTING_FOLDER,
    metavar="DIR",
    help="Contact no node, and plan from what `check --save-facts` saved in DIR.",
)
@click.option(
    "-o",
    "--output",
    type=flags.FILE,
    metavar="FILE",
    help="Save the plan in FILE, for `apply --plan`.",
)
@flags.update
@_retry
@flags.connecting
@flags.verbose
def plan(facts: Path | None, output: Path | None, **options: Any) -> None:
    """Show what `apply` would do.

    Each change is listed with its reason, its diff and its level of disruption. Nothing is changed.
    """
    from provisioner.cli.nodes.plan import plan as run

    sys.exit(run(Options(**options), facts, output))


@click.command()
@flags.inventory
@flags.limit
@flags.as_json
@flags.output
@flags.allow
@flags.ignore_busy
@flags.connecting
@flags.verbose
def render(output: Path, **options: Any) -> None:
    """Write the pending changes as an Ansible playbook.

    The playbook has the changes that are known now, up to the permitted disruption. Unlike `apply`,
    it takes no lock, drains no node, does not reboot and does not verify the result.
    """
    from provisioner.cli.nodes.render import render as run

    sys.exit(run(Options(**options), output))


@click.command()
@flags.inventory
@flags.limit
@flags.as_json
@click.option(
    "--plan",
    "saved_plan",
    type=flags.FILE,
    metavar="FILE",
    help="Do what `plan -o` saved in FILE, and no more, without asking. --allow is still needed.",
)
@flags.yes
@flags.allow
@flags.update
@flags.ignore_busy
@flags.ignore_outages
@click.option(
    "--no-rollback",
    is_flag=True,
    help="Upgrade even if the installed version could not be installed again.",
)
@_retry
@click.option(
    "--reason",
    metavar="TEXT",
    help="Say why, such as with a ticket's number. The journal, the cordon and the drain get TEXT.",
)
@flags.break_lock
@flags.connecting
@flags.verbose
def apply(saved_plan: Path | None, yes: bool, **options: Any) -> None:
    """Make the nodes match the inventory.

    This shows the plan, asks for confirmation, makes the changes and verifies them. No node is
    disrupted without your permission. It is safe to run again after a failure or an
    interruption.
    """
    from provisioner.cli.nodes.apply import apply as run

    sys.exit(despite_lost_output(lambda: run(Options(**options), yes, saved_plan)))


COMMANDS = (check, plan, render, apply)
