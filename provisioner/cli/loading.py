"""Load the inventory and select nodes, or say why not and exit 2."""

import json
import os
import sys
from dataclasses import asdict, replace
from typing import Any, NoReturn

import click

from provisioner.cli.options import Options
from provisioner.cluster.desired import objections
from provisioner.cluster.merge import dig
from provisioner.components.node import Node, Settings
from provisioner.inventory.errors import InventoryError, Problem, dotted
from provisioner.inventory.limit import select
from provisioner.inventory.load import load
from provisioner.inventory.messages import suggestion
from provisioner.inventory.model import Inventory
from provisioner.model.secrets import VAULT_PASSWORDS, Known
from provisioner.model.section import setting_names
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
    inventory = _with_passwords(options, inventory)
    nodes = list(inventory.nodes.values())
    try:
        nodes = nodes if options.limit is None else select(inventory.nodes, options.limit)
    except ValueError as error:
        refuse(options, Problem(0, "--limit", str(error)))
    if not unmanaged and not (nodes := [node for node in nodes if node.managed]):
        refuse(
            options, Problem(0, "", "no selected node is managed over SSH: see `cluster --help`")
        )
    return inventory, nodes


def _with_passwords(options: Options, inventory: Inventory) -> Inventory:
    if options.vault_password_file:
        os.environ["ANSIBLE_VAULT_PASSWORD_FILE"] = str(options.vault_password_file)
    if options.ask_vault_pass:
        VAULT_PASSWORDS.append(click.prompt("Vault password", hide_input=True, err=True))
    if not options.ask_become_pass:
        return inventory
    typed = Known.of(click.prompt("sudo password", hide_input=True, err=True))
    nodes = {}
    for name, node in inventory.nodes.items():
        ssh = node.ssh.model_copy(update={"become_password": node.ssh.become_password or typed})
        nodes[name] = node.model_copy(update={"ssh": ssh})
    return replace(inventory, nodes=nodes)


def show(options: Options, name: str) -> int:
    """Each setting of a node, with the place that it comes from."""
    inventory, _ = selection(options, unmanaged=True)
    if not (node := inventory.nodes.get(name)):
        refuse(options, Problem(0, "--show", f"names no node{suggestion(name, inventory.nodes)}"))
    values, rows = node.model_dump(mode="json"), {}
    for setting in setting_names(Settings):
        path = tuple(setting.split("."))
        place = inventory.origin(name, path)
        where = f"{dotted(place[: -len(path)])}, line {inventory.line_of(place)}" if place else ""
        if (value := dig(values, *path)) not in (None, "", []) or place:
            rows[setting] = {"value": value, "origin": where or "the default"}
    if options.as_json:
        print_json({"version": 1, "node": name, "settings": rows})
    for setting, row in () if options.as_json else rows.items():
        click.echo(f"{setting + ': ' + json.dumps(row['value']):56}  # {printable(row['origin'])}")
    return 0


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
