"""Load the inventory and select nodes, or say why not and exit 2."""

import json
import sys
from dataclasses import asdict
from typing import Any, NoReturn

import click

from provisioner.cli.options import Options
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


def selection(options: Options) -> tuple[Inventory, list[Node]]:
    try:
        inventory = load(options.inventory)
    except InventoryError as error:
        refuse(options, *error.problems, in_file=True)
    if options.limit is None:
        return inventory, list(inventory.nodes.values())
    try:
        return inventory, names.select(inventory.nodes, options.limit)
    except ValueError as error:
        refuse(options, Problem(0, "--limit", str(error)))


def validate(options: Options) -> int:
    _, nodes = selection(options)
    if options.as_json:
        print_json({"version": 1, "nodes": {n.name: n.model_dump(mode="json") for n in nodes}})
    else:
        count = f"{len(nodes)} node{'s' * (len(nodes) != 1)}"
        click.echo(printable(f"{options.inventory} is valid: {count}"))
    return 0
