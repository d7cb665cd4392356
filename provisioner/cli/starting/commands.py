"""The flags and help of init and import."""

import sys
from pathlib import Path
from typing import Any

import click

from provisioner.cli import flags
from provisioner.cli.options import Options

_PLATFORMS = ("plain", "kamiwaza", "mke", "kubevirt", "edera", "openshift", "slurm")
_EXISTING_FILE = click.Path(exists=True, dir_okay=False, resolve_path=True)
# Each of these flags sets the `ssh` setting of the same name.
_SSH_FLAGS = ("user", "key_file", "known_hosts_file", "bastion")


@click.command()
@flags.new_inventory
@click.argument("hosts", nargs=-1, metavar="[HOST]...")
@click.option(
    "--platform",
    type=click.Choice(_PLATFORMS, case_sensitive=False),
    help="Write the example inventory for this platform. The default is plain.",
)
@click.option(
    "--discover",
    is_flag=True,
    help="Connect to each HOST and describe it as it is, instead of writing an example.",
)
@click.option("-u", "--user", help="With --discover, log in as this SSH user.")
@click.option("--key-file", type=_EXISTING_FILE, help="With --discover, use this SSH private key.")
@click.option(
    "--known-hosts-file",
    type=_EXISTING_FILE,
    help="With --discover, check host keys against this file.",
)
@click.option(
    "--bastion", metavar="[USER@]HOST", help="With --discover, connect through this jump host."
)
@flags.connecting
def init(hosts: tuple[str, ...], platform: str | None, discover: bool, **options: Any) -> None:
    """Write a first inventory.

    It is an example for you to edit or, with --discover, a description of nodes that already run.
    A HOST is [user@]host[:port], and may have a range such as gpu[01:16]. No node is changed.
    """
    from provisioner.cli.starting.init import from_example, from_nodes

    if discover != bool(hosts) or (discover and platform):
        raise click.UsageError("give either --platform, or --discover with one or more hosts")
    ssh = {f"ssh.{name}": options.pop(name) for name in _SSH_FLAGS}
    shared = Options(limit=None, as_json=False, **options)
    if discover:
        sys.exit(from_nodes(shared, hosts, ssh))
    sys.exit(from_example(shared, platform or "plain"))


@click.command("import")
@flags.new_inventory
@click.argument(
    "sources", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="SOURCE..."
)
@click.option(
    "--group",
    metavar="NAME",
    help="Import the hosts of this Ansible group or k0sctl role. Give `all` for every host.",
)
@click.option(
    "--alone",
    is_flag=True,
    help="Read only SOURCE, even if an ansible.cfg nearby names other sources with it.",
)
@click.option(
    "--playbook-dir",
    type=flags.EXISTING_FOLDER,
    metavar="DIR",
    help="Also read the group_vars and host_vars beside your playbooks in DIR.",
)
@click.option(
    "--run-scripts",
    "runs_scripts",
    is_flag=True,
    help="Let Ansible run a SOURCE that is an inventory script or plugin.",
)
def import_(inventories: tuple[Path, ...], **choices: Any) -> None:
    """Convert an Ansible inventory or a k0sctl file.

    A SOURCE is a file, a folder, an ansible.cfg, or a list of them with commas. Several are merged
    in order, as Ansible merges them.
    """
    from provisioner.adopt.imported import Request
    from provisioner.cli.starting.importing import from_files

    sys.exit(from_files(Options(inventories, limit=None, as_json=False), Request(**choices)))


COMMANDS = (init, import_)
