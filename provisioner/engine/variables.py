"""Ansible's inventory for a run: how to reach each node, and its roles' variables."""

import json
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from provisioner.components import private
from provisioner.components.connection.settings import Ssh
from provisioner.components.node import Node
from provisioner.engine import site_roles
from provisioner.engine.calls import Call, Probe
from provisioner.engine.protocol import Pass
from provisioner.model.fix import Fix
from provisioner.model.secrets import Secret

Variables = dict[str, Any]
KNOWN_HOSTS = "./known_hosts"
_ALWAYS = (
    "StrictHostKeyChecking=yes",
    "BatchMode=yes",
    "ServerAliveInterval=15",
    "ServerAliveCountMax=4",
)


def connection(node: Node) -> Variables:
    ssh = node.ssh
    if node.execution_node.name:
        # The key reaches an agent there, and the known hosts travel with the playbook.
        known_hosts = ssh.known_hosts_file and KNOWN_HOSTS
        ssh = ssh.model_copy(update={"key_file": None, "known_hosts_file": known_hosts})
    options = ssh_options(ssh)
    if ssh.bastion:
        # Unlike ProxyJump, this gives the bastion the same key and the same host key checking.
        jump = ["ssh", *options, "-W"]
        command = (
            f"{shlex.join(jump).replace('%', '%%')} '[%h]:%p' {shlex.quote('ssh://' + ssh.bastion)}"
        )
        options += ["-o", f"ProxyCommand={command}"]
    variables: Variables = {
        "ansible_connection": "ssh",
        "ansible_host": (node.address or node.name).strip("[]"),
        "ansible_user": ssh.user,
        "ansible_port": ssh.port,
        "ansible_ssh_common_args": shlex.join(options),
        "ansible_host_key_checking": True,
        "ansible_pipelining": True,
        "ansible_become": True,
        "ansible_become_password": ssh.become_password,
    }
    return {name: value for name, value in variables.items() if value is not None}


def ssh_options(ssh: Ssh) -> list[str]:
    files = {"IdentityFile": ssh.key_file, "UserKnownHostsFile": ssh.known_hosts_file}
    options = [f'{name}="{path.replace("%", "%%")}"' for name, path in files.items() if path]
    if ssh.key_file:
        # Otherwise an agent with many keys uses up the server's patience first.
        options.append("IdentitiesOnly=yes")
    return [word for option in (*_ALWAYS, *options) for word in ("-o", option)]


def for_calls(node: Node, calls: Sequence[Call]) -> Variables:
    """The variable `provisioner_PLUGIN` holds the arguments of each call."""
    variables = {f"provisioner_{call.plugin}": asdict(call) for call in calls}
    needed = ["network"] if any(call.needs_network for call in calls) else []
    return variables | _private(node, needed)


def for_fixes(node: Node, fixes: Sequence[Fix]) -> Variables:
    """In the shape in which the plugin `plan` hands a pass to the roles."""
    changes = {fix.step: fix.variables() for fix in fixes}
    needed = [name for fix in fixes for name in fix.secrets_needed()]
    return {"provisioner_plan": {"changes": changes}} | _private(node, needed)


def for_pass(node: Node, work: Pass) -> Variables:
    fixes = site_roles.pointing_at_copies(work.fixes) if node.execution_node.name else work.fixes
    variables = for_calls(node, [work.begin, Probe.of(node)]) | for_fixes(node, fixes)
    variables["provisioner_plan"]["only_if_idle"] = list(work.only_if_idle)
    if work.mok_password:
        variables["provisioner_mok"] = {"password": work.mok_password}
    return variables | {"provisioner_run": work.run}


def _private(node: Node, names: Sequence[str]) -> Variables:
    return {f"provisioner_{name}": group for name, group in private.settings(node, names).items()}


def inventory(hosts: Mapping[Node, Variables], conceal: Callable[[Secret], Any]) -> str:
    """JSON in which no string is a template, and each secret is what `conceal` makes of it."""

    def inert(value: Any) -> Any:
        if isinstance(value, Secret):
            return conceal(value)
        if isinstance(value, str):
            return {"__ansible_unsafe": value}
        if isinstance(value, dict):
            return {key: inert(item) for key, item in value.items()}
        return [inert(item) for item in value] if isinstance(value, list | tuple) else value

    described = {node.name: inert(connection(node) | own) for node, own in hosts.items()}
    return json.dumps({"all": {"hosts": described}}, indent=1) + "\n"
