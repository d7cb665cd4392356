"""The options that several commands take."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

_LEVEL = click.Choice(["safe", "restart", "reboot"])
FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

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
    "-o", "--output", type=FOLDER, required=True, metavar="DIR", help="Where to write it."
)
sudo = click.option("-K", "--ask-become-pass", is_flag=True, help="Ask for the sudo password.")


def vault(command: Callable[..., Any]) -> Callable[..., Any]:
    ask = click.option(
        "-J", "--ask-vault-pass", is_flag=True, help="Ask for the password of !vault values."
    )
    file = click.option("--vault-password-file", type=FILE, metavar="FILE", help="Or read it.")
    return ask(file(command))


def connecting(command: Callable[..., Any]) -> Callable[..., Any]:
    """For every command that reaches nodes."""
    return forks(sudo(vault(command)))
