"""The flags and help of the `cluster` commands."""

import sys
from pathlib import Path
from typing import Any

import click

from provisioner.cli import flags
from provisioner.cli.options import Options
from provisioner.cli.streams import despite_lost_output

_policy_edits = click.option(
    "--policy-edits",
    type=click.Choice(["report", "keep", "overwrite"]),
    default="report",
    help="Say what becomes of fields that someone has changed in the Operator's policy without "
    "Helm. `keep` puts them into the release's values, and `overwrite` changes them back. The "
    "default only reports them.",
)


@click.group()
def cluster() -> None:
    """Set up and check the Kubernetes side.

    These commands take the GPU Operator's setup from the same inventory as the nodes'. They use
    your own kubectl and helm.
    """


@cluster.command("render")
@flags.inventory
@flags.as_json
@flags.output
@flags.vault
def cluster_render(output: Path, **options: Any) -> None:
    """Write the Helm values and manifests as files.

    The cluster is not contacted. The same inventory always gives the same bytes.
    """
    from provisioner.cli.cluster import run

    sys.exit(run.render(Options(limit=None, **options), output))


@cluster.command("check")
@flags.inventory
@flags.limit
@flags.as_json
@click.option(
    "--smoke", is_flag=True, help="Also run test pods on each node, and remove them afterwards."
)
@flags.vault
def cluster_check(smoke: bool, **options: Any) -> None:
    """Report the cluster's drift and health."""
    from provisioner.cli.cluster import run

    sys.exit(run.check(Options(**options), smoke))


@cluster.command("plan")
@flags.inventory
@flags.limit
@flags.as_json
@_policy_edits
@flags.vault
def cluster_plan(**options: Any) -> None:
    """Show what `cluster apply` would do.

    Nothing is changed.
    """
    from provisioner.cli.cluster import run

    sys.exit(run.plan(Options(**options)))


@cluster.command("apply")
@flags.inventory
@flags.limit
@flags.as_json
@flags.yes
@flags.allow
@flags.ignore_busy
@flags.ignore_outages
@_policy_edits
@click.option(
    "--reason",
    metavar="TEXT",
    help="Say why, such as with a ticket's number. The cordon and the hooks get TEXT.",
)
@flags.break_lock
@flags.connecting
def cluster_apply(yes: bool, **options: Any) -> None:
    """Make the cluster match the inventory.

    This shows the plan, asks for confirmation, makes the changes, waits for the GPU Operator and
    checks the result.
    """
    from provisioner.cli.cluster import run

    sys.exit(despite_lost_output(lambda: run.apply(Options(**options), yes)))


COMMANDS = (cluster,)
