"""The commands and their options. The work is imported late, so that --help stays quick."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from provisioner.cli.options import Options

_LEVEL = click.Choice(["safe", "restart", "reboot"])
_FILE = click.Path(dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)

inventory = click.option(
    "-i",
    "--inventory",
    type=click.Path(path_type=Path, readable=False),
    default="inventory.yaml",
    show_default=True,
    metavar="FILE",
    help="The inventory.",
)
limit = click.option(
    "--limit",
    metavar="PATTERN",
    help="Only these nodes: names, groups, ranges, wildcards, !exclusions.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
verbose = click.option("-v", "--verbose", is_flag=True, help="Show Ansible's own output.")
forks = click.option(
    "--forks",
    type=click.IntRange(1),
    default=20,
    show_default=True,
    help="Nodes to work on at once.",
)
allow = click.option(
    "--allow", type=_LEVEL, help="The highest disruption. [default: rollout.allow]"
)
ignore_busy = click.option(
    "--ignore-busy", is_flag=True, help="Disrupt nodes whose GPUs are in use."
)
yes = click.option(
    "-y", "--yes", is_flag=True, help="Don't ask. This permits no disruption by itself."
)
output = click.option(
    "-o", "--output", type=_FOLDER, required=True, metavar="DIR", help="Where to write it."
)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gpu-node-provisioner")
def main() -> None:
    """Turn an inventory into working NVIDIA GPU nodes, and keep them that way.

    \b
    Exit codes:
      0  every node was verified and matches
      1  a node failed, or could not be assessed
      2  bad usage or a bad inventory; nothing was touched
      3  drift
      4  work waits for a permission, a person or another run
    """


@main.command()
@inventory
@limit
@as_json
def validate(**options: Any) -> None:
    """Check the inventory, offline."""
    from provisioner.cli import loading

    sys.exit(loading.validate(Options(**options)))


@main.command()
@inventory
@limit
@as_json
@click.option(
    "--save-facts", type=_FOLDER, metavar="DIR", help="Keep the facts, for `plan --facts`."
)
@click.option("--html", type=_FILE, metavar="FILE", help="Also write the result as a page.")
@forks
@verbose
def check(save_facts: Path | None, html: Path | None, **options: Any) -> None:
    """Report drift and health. Changes nothing."""
    from provisioner.cli import commands

    sys.exit(commands.check(Options(**options), save_facts, html))


@main.command()
@inventory
@limit
@as_json
@click.option(
    "--facts",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Plan offline, from saved facts.",
)
@forks
@verbose
def plan(facts: Path | None, **options: Any) -> None:
    """Show what apply would do. Changes nothing."""
    from provisioner.cli import commands

    sys.exit(commands.plan(Options(**options), facts))


@main.command()
@inventory
@limit
@as_json
@output
@allow
@ignore_busy
@forks
@verbose
def render(output: Path, **options: Any) -> None:
    """Write the next pass as a plain Ansible playbook."""
    from provisioner.cli import commands

    sys.exit(commands.render(Options(**options), output))


@main.command()
@inventory
@limit
@as_json
@yes
@allow
@ignore_busy
@click.option("--no-rollback", is_flag=True, help="Upgrade even if the old version is gone.")
@click.option("--break-lock", is_flag=True, help="Take nodes from a run that you know is dead.")
@forks
@verbose
def apply(yes: bool, **options: Any) -> None:
    """Show the plan, ask, converge and verify."""
    from provisioner.cli import commands

    sys.exit(commands.apply(Options(**options), yes))


@main.command()
@inventory
@limit
@as_json
@forks
@verbose
def remediate(**options: Any) -> None:
    """Check, then make the repairs that `drift` permits."""
    from provisioner.cli.remediate import remediate

    sys.exit(remediate(Options(**options)))


@main.command()
@inventory
@limit
@click.option("--every", metavar="DURATION", help="The pause between runs, such as 15m.")
@click.option("--print", "action", flag_value="print", help="Show the units, and install nothing.")
@click.option("--status", "action", flag_value="status", help="Show the timer and its last run.")
@click.option("--remove", "action", flag_value="remove", help="Remove the units.")
@click.option("--user/--system", default=None, help="Whose systemd. [default: system for root]")
@click.option(
    "--env-file",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    metavar="FILE",
    help="NAME=value lines, for the inventory's secrets.",
)
@forks
def schedule(
    every: str | None, action: str | None, user: bool | None, env_file: Path | None, **options: Any
) -> None:
    """Run `remediate` from a systemd timer."""
    from provisioner.cli.schedule import Schedule, schedule

    for_user = os.geteuid() != 0 if user is None else user
    sys.exit(
        schedule(Schedule(Options(as_json=False, **options), for_user, env_file), every, action)
    )


@main.command()
@inventory
@limit
@as_json
@click.option(
    "--last", type=click.IntRange(1), default=20, show_default=True, help="Entries a node."
)
@forks
def history(last: int, **options: Any) -> None:
    """Show what this tool has done to each node."""
    from provisioner.cli import journal_commands

    sys.exit(journal_commands.history(Options(**options), last))


@main.command()
@inventory
@limit
@as_json
@click.option("--reason", required=True, metavar="TEXT", help="Shown to whoever is held back.")
@forks
def pause(reason: str, **options: Any) -> None:
    """Hold nodes back from every run."""
    from provisioner.cli import journal_commands

    sys.exit(journal_commands.pause(Options(**options), reason))


@main.command()
@inventory
@limit
@as_json
@forks
def resume(**options: Any) -> None:
    """End a pause."""
    from provisioner.cli import journal_commands

    sys.exit(journal_commands.pause(Options(**options), None))


@main.group()
def cluster() -> None:
    """The Kubernetes side of the same inventory."""


@cluster.command("render")
@inventory
@as_json
@output
def cluster_render(output: Path, **options: Any) -> None:
    """Write Helm values and manifests, offline."""
    from provisioner.cli import cluster_commands

    sys.exit(cluster_commands.render(Options(limit=None, **options), output))


@cluster.command("check")
@inventory
@limit
@as_json
@click.option("--smoke", is_flag=True, help="Also run test pods, and remove them.")
def cluster_check(smoke: bool, **options: Any) -> None:
    """Report the cluster's drift and health."""
    from provisioner.cli import cluster_commands

    sys.exit(cluster_commands.check(Options(**options), smoke))


@cluster.command("plan")
@inventory
@limit
@as_json
def cluster_plan(**options: Any) -> None:
    """Show what `cluster apply` would do. Changes nothing."""
    from provisioner.cli import cluster_commands

    sys.exit(cluster_commands.plan(Options(**options)))


@cluster.command("apply")
@inventory
@limit
@as_json
@yes
@allow
@ignore_busy
def cluster_apply(yes: bool, **options: Any) -> None:
    """Show the plan, ask, converge the cluster and verify."""
    from provisioner.cli import cluster_commands

    sys.exit(cluster_commands.apply(Options(**options), yes))
