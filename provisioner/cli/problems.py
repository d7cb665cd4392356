"""Print a command's problems and warnings, as lines or as JSON, and exit 2 on a problem."""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NoReturn

import click

from provisioner.cli.options import Options
from provisioner.inventory.errors import InventoryError, Problem
from provisioner.inventory.load import LiveInventoryError
from provisioner.inventory.model import Inventory
from provisioner.inventory.rollout import Drift
from provisioner.report.text import printable, shortened


def print_json(document: dict[str, Any]) -> None:
    click.echo(json.dumps(document, indent=2))


class FleetUnknown(SystemExit):
    """The exit of a command whose inventory has `nodes_from` and was refused."""

    def __init__(self, drift: Drift, problems: Sequence[Problem]) -> None:
        super().__init__(2)
        self.drift = drift
        self.problems = problems


def refuse(options: Options, *problems: Problem, in_file: bool = False) -> NoReturn:
    """Print the problems and exit 2. `in_file` names the file that `init` or `import` writes."""
    if in_file:
        problems = tuple(replace(p, file=p.file or str(options.inventory)) for p in problems)
    _print_problems(options, problems)
    sys.exit(2)


def refuse_inventory(options: Options, error: InventoryError) -> NoReturn:
    _print_problems(options, error.problems)
    if isinstance(error, LiveInventoryError):
        raise FleetUnknown(error.drift, error.problems)
    sys.exit(2)


def as_document(problem: Problem) -> dict[str, Any]:
    place = {"file": problem.file or None, "line": problem.line or None}
    return place | {"path": problem.path, "message": problem.message}


def as_line(problem: Problem) -> str:
    place = problem.file or "provisioner"
    if problem.line:
        place += f":{problem.line}"
    parts = [part for part in (place, shortened(problem.path, 300), problem.message) if part]
    return printable(": ".join(parts))


def _print_problems(options: Options, problems: Sequence[Problem]) -> None:
    if options.as_json:
        print_json({"version": 1, "errors": [as_document(problem) for problem in problems]})
    else:
        for problem in problems:
            click.echo(as_line(problem), err=True)


def warn(options: Options, inventory: Inventory) -> None:
    for warning in inventory.warnings:
        click.echo(as_line(replace(warning, message=f"warning: {warning.message}")), err=True)
