"""Load the inventory and select nodes, or say why not and exit 2."""

import json
import os
import sys
from dataclasses import asdict, dataclass, replace
from typing import Any, NoReturn

import click

from provisioner.cli.options import Options
from provisioner.cluster.desired import objections
from provisioner.components.node import Node
from provisioner.inventory.errors import InventoryError, Problem
from provisioner.inventory.limit import select
from provisioner.inventory.load import load
from provisioner.inventory.model import Inventory
from provisioner.model.secrets import VAULT_PASSWORDS, Known
from provisioner.report.text import printable, shortened


def print_json(document: dict[str, Any]) -> None:
    click.echo(json.dumps(document, indent=2))


def refuse(options: Options, *problems: Problem, in_file: bool = False) -> NoReturn:
    """Print the problems and exit 2. With `in_file`, they are the inventory's."""
    file = str(options.inventory) if in_file else None
    if options.as_json:
        errors = [{"file": file, **asdict(p), "line": p.line or None} for p in problems]
        print_json({"version": 1, "errors": errors})
    else:
        for problem in problems:
            place = file or "provisioner"
            if problem.line:
                place += f":{problem.line}"
            parts = [
                part for part in (place, shortened(problem.path, 300), problem.message) if part
            ]
            click.echo(printable(": ".join(parts)), err=True)
    sys.exit(2)


@dataclass(frozen=True)
class Selection:
    inventory: Inventory
    nodes: list[Node]  # all that --limit selects

    @property
    def in_service(self) -> list[Node]:
        return [node for node in self.nodes if not node.out_of_service]

    @property
    def out_of_service(self) -> dict[str, str]:
        """The reason for each node that has one."""
        return {node.name: node.out_of_service for node in self.nodes if node.out_of_service}

    def over_ssh(self, options: Options) -> list[Node]:
        """The nodes to connect to. It exits if there is none."""
        if not self.in_service:
            message = "every selected node is `out_of_service`, and so is never contacted"
            refuse(options, Problem(0, "", message))
        managed = [node for node in self.in_service if node.managed]
        if not managed:
            message = "no selected node is managed over SSH: see `cluster --help`"
            refuse(options, Problem(0, "", message))
        return managed


def warn(options: Options, inventory: Inventory) -> None:
    for warning in inventory.warnings:
        line = f"{options.inventory}:{warning.line}: {warning.path}: warning: {warning.message}"
        click.echo(printable(line), err=True)


def selection(options: Options) -> Selection:
    try:
        inventory = load(options.inventory)
    except InventoryError as error:
        refuse(options, *error.problems, in_file=True)
    inventory = _with_helm_values_checked(options, inventory)
    inventory = _with_passwords(options, inventory)
    nodes = list(inventory.nodes.values())
    if options.limit is not None:
        try:
            nodes = select(inventory.nodes, options.limit)
        except ValueError as error:
            refuse(options, Problem(0, "--limit", str(error)))
    return Selection(inventory, nodes)


def _with_helm_values_checked(options: Options, inventory: Inventory) -> Inventory:
    cluster = inventory.cluster
    if not (cluster and cluster.operator.version):
        return inventory
    if errors := objections.errors(inventory, cluster):
        refuse(options, *errors, in_file=True)
    warnings = (*inventory.warnings, *objections.warnings(inventory, cluster))
    return replace(inventory, warnings=warnings)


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
