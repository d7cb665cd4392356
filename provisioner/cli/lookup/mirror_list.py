"""mirror-list: print all that the inventory makes its nodes and its cluster download."""

import click

from provisioner.adopt import mirrors
from provisioner.cli.loading import selection
from provisioner.cli.options import Options
from provisioner.cli.problems import print_json


def mirror_list(options: Options) -> int:
    selected = selection(options)
    inventory, nodes = selected.inventory, selected.nodes
    found = mirrors.needed(inventory, nodes)
    if options.as_json:
        print_json({"version": 1, **found})
        return 0
    lines = []
    for kind, items in found.items():
        if items:
            lines.append(f"{kind}:")
            lines += [f"  {item}" for item in items]
    click.echo("\n".join(lines))
    return 0
