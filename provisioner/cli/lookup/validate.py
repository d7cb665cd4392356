"""validate: say whether the inventory is valid, or where a node's settings come from."""

import json

import click

from provisioner.cli.loading import selection
from provisioner.cli.options import Options
from provisioner.cli.problems import as_document, print_json, refuse, warn
from provisioner.cluster.merge import dig
from provisioner.components.node import Settings
from provisioner.inventory.errors import Problem
from provisioner.inventory.messages import suggestion
from provisioner.model.section import setting_names
from provisioner.report.text import printable


def validate(options: Options) -> int:
    selected = selection(options)
    inventory, nodes = selected.inventory, selected.nodes
    if options.as_json:
        settings = {node.name: node.model_dump(mode="json") for node in nodes}
        document = {"version": 1, "nodes": settings}
        if inventory.warnings:
            document["warnings"] = [as_document(warning) for warning in inventory.warnings]
        print_json(document)
        return 0
    warn(options, inventory)
    count = "1 node" if len(nodes) == 1 else f"{len(nodes)} nodes"
    files = " + ".join(map(str, inventory.files))
    click.echo(printable(f"{files} is valid: {count}"))
    return 0


def show_settings(options: Options, name: str) -> int:
    """Print each setting of a node, with the place that it comes from."""
    inventory = selection(options).inventory
    if name not in inventory.nodes:
        refuse(options, Problem(0, "--show", f"names no node{suggestion(name, inventory.nodes)}"))
    values = inventory.nodes[name].model_dump(mode="json")
    rows = {}
    for setting in setting_names(Settings):
        path = tuple(setting.split("."))
        value = dig(values, *path)
        if origin := inventory.origin(name, path):
            rows[setting] = {"value": value, "origin": origin}
        elif value not in (None, "", []):
            rows[setting] = {"value": value, "origin": "the default"}
    if options.as_json:
        print_json({"version": 1, "node": name, "settings": rows})
        return 0
    for setting, row in rows.items():
        assignment = f"{setting}: {json.dumps(row['value'])}"
        click.echo(f"{assignment:56}  # {printable(row['origin'])}")
    return 0
