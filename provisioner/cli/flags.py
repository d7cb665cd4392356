"""The flags that several commands take. Their values reach a command's code as `Options`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def _inventory(
    callback: Callable[..., tuple[Path, ...]], metavar: str, help: str
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option(
        "-i",
        "--inventory",
        "inventories",
        type=click.Path(readable=False),
        multiple=True,
        callback=callback,
        default=("inventory.yaml",),
        show_default=True,
        metavar=metavar,
        help=help,
    )


def _paths(
    context: click.Context, parameter: click.Parameter, names: tuple[str, ...]
) -> tuple[Path, ...]:
    # As a path, an unset shell variable would be the current folder, with every inventory in it.
    if "" in names:
        raise click.BadParameter("it is empty: name a file or a folder")
    return tuple(map(Path, names))


def _only_one(
    context: click.Context, parameter: click.Parameter, names: tuple[str, ...]
) -> tuple[Path, ...]:
    if len(names) > 1:
        raise click.BadParameter("this command writes one file, so give it once")
    return (Path(names[0]),)


def _kinds_of_update(
    context: click.Context, parameter: click.Parameter, values: tuple[str, ...]
) -> tuple[str, ...]:
    kinds = click.Choice(["driver", "kernel", "system"])
    words = [word.strip() for value in values for word in value.split(",")]
    return tuple(kinds.convert(word, parameter, context) for word in words)


inventory = _inventory(
    _paths,
    "PATH",
    "Read the inventory from a file, or from a folder's YAML and JSON files. Repeat it to lay "
    "later ones over earlier ones.",
)
new_inventory = _inventory(
    _only_one, "FILE", "Write the inventory to FILE, which must not exist yet."
)
limit = click.option(
    "--limit",
    metavar="PATTERN",
    help="Work only on the nodes that match PATTERN. It takes names, groups, ranges, wildcards "
    "and !exclusions, as Ansible does, and LABEL=VALUE.",
)
as_json = click.option(
    "--json", "as_json", is_flag=True, help="Print the result as one JSON document."
)
verbose = click.option("-v", "--verbose", is_flag=True, help="Show Ansible's own output.")
forks = click.option(
    "--forks",
    type=click.IntRange(1),
    default=20,
    show_default=True,
    help=(
        "Connect to this many nodes at once. Above 32, it also raises how many nodes may be in "
        "their turns at once, within rollout.max_unavailable."
    ),
)
allow = click.option(
    "--allow",
    type=click.Choice(["safe", "restart", "reboot"]),
    help="Permit changes up to this level of disruption. The default is the inventory's "
    "rollout.allow.",
)
ignore_busy = click.option(
    "--ignore-busy", is_flag=True, help="Disrupt a node even while its GPUs are in use."
)
ignore_outages = click.option(
    "--ignore-outages",
    is_flag=True,
    help="Do not count nodes that are out for reasons of their own against the budget.",
)
update = click.option(
    "--update",
    multiple=True,
    callback=_kinds_of_update,
    metavar="WHAT",
    help="Also take the newest `driver` of the branch, the newest `kernel`, or the newest of the "
    "`system`'s other packages. Repeat it, or separate several by commas.",
)
break_lock = click.option(
    "--break-lock",
    is_flag=True,
    help="Take over nodes that another run has locked. Use it only if that run is dead.",
)
yes = click.option(
    "-y",
    "--yes",
    is_flag=True,
    help="Do not ask for confirmation. By itself, this permits no restart and no reboot.",
)
output = click.option(
    "-o", "--output", type=FOLDER, required=True, metavar="DIR", help="Write the files into DIR."
)
_ask_become_pass = click.option(
    "-K",
    "--ask-become-pass",
    is_flag=True,
    help="Ask for the sudo password of the nodes that have none in the inventory.",
)
_ask_vault_pass = click.option(
    "-J",
    "--ask-vault-pass",
    is_flag=True,
    help="Ask for the Vault password, which opens the inventory's !vault values and the "
    "encrypted files of nodes_from.",
)
_vault_password_file = click.option(
    "--vault-password-file", type=FILE, metavar="FILE", help="Read the Vault password from FILE."
)


def vault(command: Callable[..., Any]) -> Callable[..., Any]:
    """The flags of every command that may read a secret."""
    return _ask_vault_pass(_vault_password_file(command))


def connecting(command: Callable[..., Any]) -> Callable[..., Any]:
    """The flags of every command that connects to nodes."""
    return forks(_ask_become_pass(vault(command)))
