"""Getting a first inventory, and help with it."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from provisioner.cli.flags import (
    as_json,
    connecting,
    inventory,
    limit,
)
from provisioner.cli.options import Options

_PLATFORMS = ("plain", "kamiwaza", "mke", "kubevirt", "edera", "openshift")
_KEY = click.Path(exists=True, dir_okay=False, resolve_path=True)


@click.command()
@inventory
@click.argument("hosts", nargs=-1, metavar="[HOST]...")
@click.option(
    "--platform", type=click.Choice(_PLATFORMS, case_sensitive=False), help="[default: plain]"
)
@click.option("--discover", is_flag=True, help="Describe these running [user@]host[:port] instead.")
@click.option("-u", "--user", help="The SSH user, with --discover.")
@click.option("--key-file", type=_KEY, help="Likewise, the key.")
@click.option("--known-hosts-file", type=_KEY, help="Likewise, the known hosts.")
@click.option("--bastion", metavar="[USER@]HOST", help="Likewise, a jump host.")
@connecting
def init(hosts: tuple[str, ...], platform: str | None, discover: bool, **options: Any) -> None:
    """Write a first inventory. Changes no node."""
    from provisioner.cli.starting import run

    if discover != bool(hosts) or (discover and platform):
        raise click.UsageError("give either --platform, or --discover with one or more hosts")
    names = ("user", "key_file", "known_hosts_file", "bastion")
    ssh = {f"ssh.{name}": options.pop(name) for name in names}
    own = Options(limit=None, as_json=False, **options)
    sys.exit(run.from_nodes(own, hosts, ssh) if discover else run.start(own, platform or "plain"))


@click.command("import")
@inventory
@click.argument(
    "sources", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="SOURCE..."
)
@click.option("--group", metavar="NAME", help="The group, or k0sctl role, whose hosts have GPUs.")
@click.option("--alone", is_flag=True, help="Leave out other sources that an ansible.cfg names.")
@click.option(
    "--playbook-dir",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Also read the group_vars and host_vars beside your playbooks.",
)
@click.option(
    "--run-scripts",
    "runs_scripts",
    is_flag=True,
    help="Let Ansible run an inventory script or plugin.",
)
def import_(inventory: Path, **choices: Any) -> None:
    """Convert an Ansible inventory or a k0sctl file.

    A SOURCE is a file, a folder, an ansible.cfg, or a list of them with commas. Several are merged
    in order, as Ansible merges them.
    """
    from provisioner.adopt.imported import Request
    from provisioner.cli.starting import run

    sys.exit(run.from_files(Options(inventory, None, False), Request(**choices)))


@click.command("mirror-list")
@inventory
@limit
@as_json
def mirror_list(**options: Any) -> None:
    """List what an air gap must mirror."""
    from provisioner.cli.starting import run

    sys.exit(run.mirror_list(Options(**options)))


@click.command()
def schema() -> None:
    """Print the inventory's JSON Schema, for editors."""
    from provisioner.inventory.schema import inventory_schema

    click.echo(json.dumps(inventory_schema(), indent=2))


@click.command()
@click.argument("id")
@as_json
def explain(id: str, as_json: bool) -> None:
    """Say what a finding means, how to repair it, and how to keep it away."""
    from dataclasses import asdict

    from provisioner.inventory.messages import suggestion
    from provisioner.model import explanations as findings
    from provisioner.report.explain import explanation

    known = findings.everything()
    if id not in known:
        raise click.BadParameter(f"is not a finding{suggestion(id, known)}", param_hint="ID")
    if as_json:
        click.echo(json.dumps({"version": 1, "id": id, **asdict(known[id])}))
    else:
        click.echo(explanation(id, known[id]))


COMMANDS = (init, import_, mirror_list, schema, explain)
