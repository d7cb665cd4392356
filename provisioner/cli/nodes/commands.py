"""From an inventory to converged nodes."""

import sys
from pathlib import Path
from typing import Any

import click

from provisioner.cli.flags import (
    FILE,
    FOLDER,
    allow,
    as_json,
    connecting,
    ignore_busy,
    inventory,
    limit,
    output,
    verbose,
    yes,
)
from provisioner.cli.options import Options


@click.command()
@inventory
@limit
@as_json
@click.option("--show", metavar="NODE", help="Say where each of its values comes from.")
def validate(show: str | None, **options: Any) -> None:
    """Check the inventory, offline."""
    from provisioner.cli import loading

    own = Options(**options)
    sys.exit(loading.show(own, show) if show else loading.validate(own))


@click.command()
@inventory
@limit
@as_json
@click.option(
    "--save-facts", type=FOLDER, metavar="DIR", help="Keep the facts, for `plan --facts`."
)
@click.option("--html", type=FILE, metavar="FILE", help="Also write the result as a page.")
@connecting
@verbose
def check(save_facts: Path | None, html: Path | None, **options: Any) -> None:
    """Report drift and health. Changes nothing."""
    from provisioner.cli.nodes import run

    sys.exit(run.check(Options(**options), save_facts, html))


@click.command()
@inventory
@limit
@as_json
@click.option(
    "--facts",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Plan offline, from saved facts.",
)
@connecting
@verbose
def plan(facts: Path | None, **options: Any) -> None:
    """Show what apply would do. Changes nothing."""
    from provisioner.cli.nodes import run

    sys.exit(run.plan(Options(**options), facts))


@click.command()
@inventory
@limit
@as_json
@output
@allow
@ignore_busy
@connecting
@verbose
def render(output: Path, **options: Any) -> None:
    """Write the next pass as a plain Ansible playbook."""
    from provisioner.cli.nodes import run

    sys.exit(run.render(Options(**options), output))


@click.command()
@inventory
@limit
@as_json
@yes
@allow
@ignore_busy
@click.option("--no-rollback", is_flag=True, help="Upgrade even if the old version is gone.")
@click.option("--retry", is_flag=True, help="Repeat a reboot or restart that did not help before.")
@click.option("--break-lock", is_flag=True, help="Take nodes from a run that you know is dead.")
@connecting
@verbose
def apply(yes: bool, **options: Any) -> None:
    """Show the plan, ask, converge and verify."""
    from provisioner.cli.nodes import run

    sys.exit(run.apply(Options(**options), yes))


COMMANDS = (validate, check, plan, render, apply)
