"""The flags and help of validate, mirror-list, schema and explain."""

import json
import sys
from typing import Any

import click

from provisioner.cli import flags
from provisioner.cli.options import Options


@click.command()
@flags.inventory
@flags.limit
@flags.as_json
@flags.vault
@click.option(
    "--show",
    metavar="NODE",
    help="Print each setting of NODE, with the place in the inventory that it comes from.",
)
def validate(show: str | None, **options: Any) -> None:
    """Check the inventory without contacting any node."""
    from provisioner.cli.lookup.validate import show_settings, validate

    if show:
        sys.exit(show_settings(Options(**options), show))
    sys.exit(validate(Options(**options)))


@click.command("mirror-list")
@flags.inventory
@flags.limit
@flags.as_json
@flags.vault
def mirror_list(**options: Any) -> None:
    """List what must be mirrored behind an air gap.

    These are the repositories, packages, charts and images that the inventory needs. No node is
    contacted, so give each node its `os`, or every supported system is listed.
    """
    from provisioner.cli.lookup.mirror_list import mirror_list

    sys.exit(mirror_list(Options(**options)))


@click.command()
def schema() -> None:
    """Print the inventory's JSON Schema, for editors."""
    from provisioner.inventory.schema import inventory_schema

    click.echo(json.dumps(inventory_schema(), indent=2))


@click.command()
@click.argument("id")
@flags.as_json
def explain(id: str, as_json: bool) -> None:
    """Say what a finding means, and how to repair it.

    ID is the finding's name in a report, such as pins.missing. The answer also says what users see
    meanwhile, and how to keep the fault from coming back.
    """
    from provisioner.cli.lookup.explain import explain

    explain(id, as_json)


COMMANDS = (validate, mirror_list, schema, explain)
