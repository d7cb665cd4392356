"""Convert an Ansible inventory's variables to settings, including DeepOps's for the driver.

A variable either becomes a setting or is accounted for in a note.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from provisioner.adopt import ansible_hosts, ansible_layers
from provisioner.adopt.imported import Imported, Request
from provisioner.inventory.live import connection
from provisioner.inventory.live.connection import is_literal

# The last one that is set wins.
_DRIVER_VERSIONS = (
    "nvidia_driver_branch",
    "nvidia_driver_ubuntu_branch",
    "nvidia_driver_package_version",
)
_SECRET = re.compile(r"pass(word|wd|phrase)?($|_)|secret|token|_key$", re.IGNORECASE)
# Those that may bear on a GPU node are named. A large inventory has hundreds of others.
_WORTH_NAMING = re.compile(r"^ansible_|nvidia|cuda|gpu|^mig_|proxy", re.IGNORECASE)
# The usual groups of Slurm's compute nodes: DeepOps's, that of galaxyproject.slurm, and their like.
_SLURM_GROUP = re.compile(r"slurm[-_]?(node|compute|worker|exechost)s?|slurmd", re.IGNORECASE)
_TRUE = ("true", "yes", "on", "y", "t", "1")
_FALSE = ("false", "no", "off", "n", "f", "0")


def read(request: Request) -> Imported:
    layers = ansible_layers.find(request)
    found = Imported(notes=layers.notes)
    hosts = ansible_hosts.read(layers.sources, request, found.notes)
    if layers.hosts_from:
        names = ansible_hosts.names_in(layers.hosts_from)
        hosts = [host for host in hosts if host.name in names]
    left_over: set[str] = set()
    for host in hosts:
        found.nodes[host.name] = {"group": host.groups}
        if request.selects(host.groups):
            # Each step removes the variables that it has dealt with.
            variables = {name: v for name, v in host.variables.items() if v is not None}
            _convert_connection(found, host.name, variables, layers.project)
            _convert_driver_version(found, host.name, variables)
            _convert_switches(found, host.name, variables)
            _recognise_slurm(found, host.name, host.groups)
            left_over.update(variables)
    _account_for(found, left_over)
    return found


def _convert_connection(
    found: Imported, name: str, variables: dict[str, Any], project: Path
) -> None:
    given = {each: variables.pop(each) for each in connection.VARIABLES if each in variables}
    reached = connection.from_variables(given)
    for setting, value in reached.settings.items():
        found.add_setting(name, setting, value, reached.origins[setting])
    for origin in reached.unreadable.values():
        found.note_unreadable(origin)
    if not reached.is_over_ssh:
        found.notes.add(f"{name} is not reached over SSH by Ansible, and will be here")
    for variable in reached.with_other_arguments:
        found.notes.add(f"SSH arguments in {variable} were left out: put them in ~/.ssh/config")
    node = found.nodes[name]
    if node.get("address") == name:
        del node["address"]
    # Make the path absolute, since a relative one would start at the new inventory's folder.
    if "ssh.key_file" in node and not node["ssh.key_file"].startswith("~"):
        node["ssh.key_file"] = os.path.normpath(project / node["ssh.key_file"])


def _convert_driver_version(found: Imported, name: str, variables: dict[str, Any]) -> None:
    for variable in _DRIVER_VERSIONS:
        if variable in variables:
            found.add_setting(name, "driver.version", variables.pop(variable), origin=variable)


def _convert_switches(found: Imported, name: str, variables: dict[str, Any]) -> None:
    def switch(variable: str) -> bool | None:
        """Remove the variable and return its value, if it is plainly true or false."""
        value = variables.get(variable)
        word = str(value).lower() if is_literal(value) else ""
        if word not in _TRUE + _FALSE:
            return None
        del variables[variable]
        return word in _TRUE

    node = found.nodes[name]
    # `false` is DeepOps's default, and so no choice: it would replace open modules that work.
    if switch("nvidia_driver_ubuntu_use_open_kernel_modules"):
        node["driver.flavor"] = "open"
    if switch("nvidia_driver_persistence_mode_on") is False:
        node["persistence"] = False
    preinstalled = switch("gpu_operator_preinstalled_nvidia_software")
    if switch("deepops_gpu_operator_enabled") and preinstalled is False:
        node["driver.owner"] = "operator"
        if "driver.version" in node and "." not in node["driver.version"]:
            del node["driver.version"]
            found.notes.add("the driver's branch was left out: the Operator needs a full version")


def _recognise_slurm(found: Imported, name: str, groups: Sequence[str]) -> None:
    for group in filter(_SLURM_GROUP.fullmatch, groups):
        found.nodes[name]["slurm.via"] = "node"
        found.notes.add(
            f"the hosts of {group} are taken for Slurm nodes: `check` verifies their names"
        )


def _account_for(found: Imported, variables: set[str]) -> None:
    """Add notes about the variables that became no setting."""
    secrets = set(filter(_SECRET.search, variables))
    found.notes |= {f"the secret {name} was dropped" for name in secrets}
    if named := set(filter(_WORTH_NAMING.search, variables - secrets)):
        found.notes.add(f"these variables became no setting: {', '.join(sorted(named))}")
    if others := sorted(variables - secrets - named):
        more = f" and {len(others) - 5} more" if len(others) > 5 else ""
        found.notes.add(
            f"your playbooks' own variables were left out: {', '.join(others[:5])}{more}"
        )
