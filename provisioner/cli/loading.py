"""Load the inventory and select nodes, or say why not and exit 2."""

import os
from dataclasses import dataclass, replace

import click

from provisioner.cli.options import Options
from provisioner.cli.problems import refuse, refuse_inventory
from provisioner.cluster.desired import objections
from provisioner.components.node import Node
from provisioner.inventory.errors import InventoryError, Problem
from provisioner.inventory.limit import select
from provisioner.inventory.load import LiveInventoryError, load
from provisioner.inventory.model import Inventory
from provisioner.model.secrets import VAULT_PASSWORDS, Known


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


def selection(options: Options) -> Selection:
    _take_vault_password(options)
    try:
        selected = select_from_inventory(options)
    except InventoryError as error:
        refuse_inventory(options, error)
    if not options.ask_become_pass:
        return selected
    inventory = _with_sudo_password(selected.inventory)
    return Selection(inventory, [inventory.nodes[node.name] for node in selected.nodes])


def select_from_inventory(options: Options) -> Selection:
    """Load and select without asking or printing, or raise an `InventoryError`."""
    inventory = load(*options.inventories)
    try:
        inventory = _with_helm_values_checked(inventory)
        return Selection(inventory, _limited(inventory, options.limit))
    except InventoryError as error:
        if inventory.is_live:
            raise LiveInventoryError(inventory.drift, *error.problems) from None
        raise


def _limited(inventory: Inventory, limit: str | None) -> list[Node]:
    if limit is None:
        return list(inventory.nodes.values())
    try:
        return select(inventory.nodes, limit)
    except ValueError as error:
        raise InventoryError(Problem(0, "--limit", str(error))) from None


def _with_helm_values_checked(inventory: Inventory) -> Inventory:
    cluster = inventory.cluster
    if not (cluster and cluster.operator.version):
        return inventory
    if errors := objections.errors(inventory, cluster):
        raise InventoryError(*errors)
    warnings = (*inventory.warnings, *objections.warnings(inventory, cluster))
    return replace(inventory, warnings=warnings)


def _take_vault_password(options: Options) -> None:
    """Take the password before the inventory is loaded, since its source may be encrypted."""
    if options.vault_password_file:
        os.environ["ANSIBLE_VAULT_PASSWORD_FILE"] = str(options.vault_password_file)
    if options.ask_vault_pass:
        VAULT_PASSWORDS.append(click.prompt("Vault password", hide_input=True, err=True))


def _with_sudo_password(inventory: Inventory) -> Inventory:
    typed = Known.of(click.prompt("sudo password", hide_input=True, err=True))
    nodes = {}
    for name, node in inventory.nodes.items():
        ssh = node.ssh.model_copy(update={"become_password": node.ssh.become_password or typed})
        nodes[name] = node.model_copy(update={"ssh": ssh})
    return replace(inventory, nodes=nodes)
