"""Load the inventory and select nodes, or say why not and exit 2."""

import json
import sys
from dataclasses import asdict, replace
from typing import Any, NoReturn

import click

from provisioner.cli.options import Options
from provisioner.cluster import objections
from provisioner.inventory import names
from provisioner.inventory.errors import InventoryError, Problem
from provisioner.inventory.load import load
from provisioner.inventory.model import Inventory, Node
from provisioner.report.text import printable


def print_json(document: dict[str, Any]) -> None:
    click.echo(json.dumps(document, indent=2))


def refuse(options: Options, *problems: Problem, in_file: bool = False) -> NoReturn:
    file = str(options.inventory) if in_file else None
    if options.as_json:
        errors = [{"file": file, **asdict(p), "line": p.line or None} for p in problems]
        print_json({"version": 1, "errors": errors})
    else:
        for problem in problems:
            place = f"{file}:{problem.line}" if problem.line else file or "provisioner"
            click.echo(
                printable(": ".join(filter(None, [place, problem.path, problem.message]))), err=True
            )
    sys.exit(2)


def selection(options: Options, unmanaged: bool = False) -> tuple[Inventory, list[Node]]:
    """The selected nodes. Unless `unmanaged`, only those that are reached over SSH."""
    try:
        inventory = load(options.inventory)
    except InventoryError as error:
        refuse(options, *error.problems, in_file=True)
    if inventory.cluster and inventory.cluster.operator.version:
        found = sorted(objections.found(inventory, inventory.cluster))
        if errors := [problem for problem, is_warning in found if not is_warning]:
            refuse(options, *errors, in_file=True)
        inventory = replace(inventory, warnings=(*inventory.warnings, *(p for p, _ in found)))
    nodes = list(inventory.nodes.values())
    try:
        nodes = nodes if options.limit is None else names.select(inventory.nodes, options.limit)
    except ValueError as error:
        refuse(options, Problem(0, "--limit", str(error)))
    if not unmanaged and not (nodes := [node for node in nodes if node.managed]):
        refuse(
            options, Problem(0, "", "no selected node is managed over SSH: see `cluster --help`")
        )
    return inventory, nodes


def validate(options: Options) -> int:
    inventory, nodes = selection(options, unmanaged=True)
    file, warnings = str(options.inventory), inventory.warnings
    if options.as_json:
        settings = {node.name: node.model_dump(mode="json") for node in nodes}
        notes = [{"file": file, **asdict(problem)} for problem in warnings]
        print_json({"version": 1, "nodes": settings, **({"warnings": notes} if notes else {})})
        return 0
    for note in warnings:
        click.echo(printable(f"{file}:{note.line}: {note.path}: warning: {note.message}"), err=True)
    click.echo(printable(f"{file} is valid: {len(nodes)} node{'s' * (len(nodes) != 1)}"))
    return 0
