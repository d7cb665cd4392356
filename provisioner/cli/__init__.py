"""The command line. Each subject has a folder, with its flags and help in `commands.py`.

A command imports the code that does its work only when it runs, so that --help and completion stay
quick. At their tops, this file, `flags`, `options` and every `commands` import nothing heavy.
"""

import atexit
import gc

import click

from provisioner.cli.cluster import commands as cluster_commands
from provisioner.cli.drift import commands as drift_commands
from provisioner.cli.journal import commands as journal_commands
from provisioner.cli.lookup import commands as lookup_commands
from provisioner.cli.nodes import commands as node_commands
from provisioner.cli.release import commands as release_commands
from provisioner.cli.starting import commands as starting_commands


@click.group(
    context_settings={"help_option_names": ["-h", "--help"]},
    commands=[
        *starting_commands.COMMANDS,
        *lookup_commands.COMMANDS,
        *node_commands.COMMANDS,
        *drift_commands.COMMANDS,
        *journal_commands.COMMANDS,
        *release_commands.COMMANDS,
        *cluster_commands.COMMANDS,
    ],
)
@click.version_option(package_name="gpu-node-provisioner")
def main() -> None:
    """Turn an inventory into working NVIDIA GPU nodes, and keep them that way.

    Start with `init`, see what would change with `plan`, and make the changes with `apply`.

    \b
    Exit codes:
      0  Every node was verified and matches the inventory.
      1  A node failed, or could not be assessed.
      2  The command line or the inventory is wrong. Nothing was touched.
      3  A node differs from the inventory, or has a fault.
      4  Work is waiting for a permission, a person or another run.
    """
    # Most objects last for the whole run, so frequent garbage collection would only cost time.
    gc.set_threshold(100_000)
    # The collection at exit would visit every one of them, to free memory that is freed anyway.
    atexit.register(gc.freeze)
