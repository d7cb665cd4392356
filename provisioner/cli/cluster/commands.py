"""The Kubernetes side."""

import sys
from pathlib import Path
from typing import Any

import click

from provisioner.cli.flags import (
    allow,
    as_json,
    ignore_busy,
    inventory,
    limit,
    output,
    vault,
    yes,
)
from provisioner.cli.options import Options


@click.group()
def cluster() -> None:
    """The Kubernetes side of the same inventory."""


@cluster.command("render")
@inventory
@as_json
@output
def cluster_render(output: Path, **options: Any) -> None:
    """Write Helm values and manifests, offline."""
    from provisioner.cli.cluster import run

    sys.exit(run.render(Options(limit=None, **options), output))


@cluster.command("check")
@inventory
@limit
@as_json
@click.option("--smoke", is_flag=True, help="Also run test pods, and remove them.")
@vault
def cluster_check(smoke: bool, **options: Any) -> None:
    """Report the cluster's drift and health."""
    from provisioner.cli.cluster import run

    sys.exit(run.check(Options(**options), smoke))


@cluster.command("plan")
@inventory
@limit
@as_json
@vault
def cluster_plan(**options: Any) -> None:
    """Show what `cluster apply` would do. Changes nothing."""
    from provisioner.cli.cluster import run

    sys.exit(run.plan(Options(**options)))


@cluster.command("apply")
@inventory
@limit
@as_json
@yes
@allow
@ignore_busy
@vault
def cluster_apply(yes: bool, **options: Any) -> None:
    """Show the plan, ask, converge the cluster and verify."""
    from provisioner.cli.cluster import run

    sys.exit(run.apply(Options(**options), yes))


COMMANDS = (cluster,)
