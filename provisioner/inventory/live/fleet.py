"""Makes a layer of each host of a source, and holds the inventory's own entries against them."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from provisioner.components.node import Node, Settings
from provisioner.inventory import messages, names
from provisioner.inventory.errors import Location, Problem, dotted
from provisioner.inventory.layers import Layer
from provisioner.inventory.live.settings import Sources
from provisioner.inventory.live.source import Answer, Host
from provisioner.inventory.stack import Stack
from provisioner.inventory.validation import Validator

_NAMES_OF_THIS_MACHINE = ("localhost", "localhost.localdomain", "127.0.0.1")
_IMPLICIT_GROUPS = {"all", "ungrouped"}
_LEAVE_IT_OUT = "leave it out with nodes_from.limit"


class _HostValidator(Validator):
    """A host's settings have no lines, so their problems are reported at `nodes_from`."""

    def problem_at(self, location: Location, message: str) -> Problem:
        _, host, *setting = location
        subject = f"the host {str(host)[: names.MAX_LENGTH]}"
        parts = [part for part in (subject, dotted(tuple(setting)), message) if part]
        return super().problem_at(("nodes_from",), ": ".join(parts))


class LiveFleet:
    def __init__(self, answer: Answer, sources: Sources, validator: Validator) -> None:
        """`validator` has the file that names the sources."""
        self.hosts = answer.hosts
        self._groups = answer.groups
        self._sources = sources
        self._validator = validator
        self._host_validator = _HostValidator(validator.file, validator.problems)

    def layers(self, our_groups: Collection[str]) -> dict[str, Layer]:
        """Return each host's layer by its name, which is never read as a range."""
        if len(self.hosts) > names.MAX_NODES:
            self._validator.complain(("nodes_from",), f"has more than {names.MAX_NODES} hosts")
            return {}
        aliases: dict[str, list[str]] = {}
        for ours in sorted(our_groups):
            if ours not in self._groups:
                aliases.setdefault(_sanitised(ours), []).append(ours)
        layers = {}
        for name, host in self.hosts.items():
            location = ("nodes", name)
            try:
                names.check(name)
            except ValueError as error:
                self._host_validator.complain(location, f"{error}. Rename it, or {_LEAVE_IT_OUT}")
                continue
            body = _nested(host.connection.settings)
            settings, rejected = self._host_validator.validate(Settings, body, location)
            groups = [each for group in host.groups for each in (group, *aliases.get(group, ()))]
            layers[name] = Layer(
                self._host_validator,
                location,
                settings,
                rejected,
                tuple(groups),
                is_from_source=True,
            )
        return layers

    def variable_behind(self, name: str, path: tuple[str, ...]) -> str:
        return self.hosts[name].connection.origins[".".join(path)]

    def check_connection(self, node: Node, written: list[Layer]) -> None:
        """Refuses a host that we would reach otherwise than Ansible does, by mere omission.

        `written` are the node's layers in the inventory's files.
        """
        if node.out_of_service or not node.managed:
            return
        for setting, reason in _gaps(node.name, self.hosts[node.name]):
            path = tuple(setting.split("."))
            if not any(layer.writes(path) for layer in written):
                message = f"{reason}: set its {setting} in the inventory, or {_LEAVE_IT_OUT}"
                self._host_validator.complain(("nodes", node.name), message)

    def warnings(self, stack: Stack, unused_groups: list[str]) -> Iterator[Problem]:
        """Warn of SSH arguments that are left out, and of our groups that no node is in."""
        for ours in unused_groups:
            if ours in _IMPLICIT_GROUPS:
                message = "applies to no node: write what every node takes under `defaults`"
                yield stack.problem_at(("groups", ours), message)
            elif self._groups.isdisjoint((ours, _sanitised(ours))):
                similar = messages.suggestion(ours, self._groups - _IMPLICIT_GROUPS)
                message = f"applies to no node, since the source has no such group{similar}"
                yield stack.problem_at(("groups", ours), message)
        connections = [host.connection for host in self.hosts.values()]
        variables = {name for each in connections for name in each.with_other_arguments}
        for variable in sorted(variables):
            message = f"SSH arguments in {variable} are left out: put them in ~/.ssh/config"
            yield self._validator.problem_at(("nodes_from",), message)

    def taken(self, nodes: Mapping[str, Node]) -> dict[str, Any]:
        """What the source adds, for the digest. A new tag that gives no setting is no change."""
        taken = {}
        for name, host in self.hosts.items():
            settings = dict(host.connection.settings)
            if "ssh.key_file" in settings:
                settings["ssh.key_file"] = self._without_checkout(settings["ssh.key_file"])
            taken[name] = [nodes[name].defined_groups, sorted(settings.items())]
        return taken

    def _without_checkout(self, path: str) -> str:
        """A script may name a key beside itself by its absolute path."""
        folders = [self._sources.folder, *(source.parent for source in self._sources.paths)]
        if any(Path(path).is_relative_to(folder) for folder in folders):
            return os.path.relpath(path, self._sources.folder)
        return path


def _gaps(name: str, host: Host) -> Iterator[tuple[str, str]]:
    """The settings that the source cannot give, each with the reason."""
    connection = host.connection
    for setting, variable in connection.unreadable.items():
        yield setting, f"{variable} is a template or is encrypted, and is never evaluated"
    if not connection.is_over_ssh:
        yield "address", "its ansible_connection is not SSH"
    elif name.lower() in _NAMES_OF_THIS_MACHINE and "address" not in connection.settings:
        yield "address", "it is the machine that runs provisioner"


def _sanitised(group: str) -> str:
    """The name as Ansible's plugins spell it, such as `rack_a` for `rack-a`."""
    return re.sub(r"^\d|\W", "_", group)


def _nested(settings: dict[str, str]) -> dict[str, Any]:
    body: dict[str, Any] = {}
    for setting, value in settings.items():
        section, _, name = setting.rpartition(".")
        holder = body.setdefault(section, {}) if section else body
        holder[name] = value
    return body
