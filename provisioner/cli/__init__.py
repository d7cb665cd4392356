"""The command line: parse, call, print."""

import gc

import click

from provisioner.cli.cluster import commands as cluster
from provisioner.cli.drift import commands as drift
from provisioner.cli.journal import commands as journal
from provisioner.cli.nodes import commands as nodes
from provisioner.cli.starting import commands as starting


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
    gc.set_threshold(100_000)  # most objects last for the whole run


for subject in (starting, nodes, drift, journal, cluster):
    for command in subject.COMMANDS:
        main.add_command(command)
