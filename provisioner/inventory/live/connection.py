"""How Ansible's variables say that a host is reached, as settings. `import` reads them too."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from provisioner.inventory.live import ssh_arguments

# The later of two names for one setting wins, as in Ansible.
_SETTINGS = {
    "ansible_host": "address",
    "ansible_ssh_host": "address",
    "ansible_user": "ssh.user",
    "ansible_ssh_user": "ssh.user",
    "ansible_port": "ssh.port",
    "ansible_ssh_port": "ssh.port",
    "ansible_private_key_file": "ssh.key_file",
    "ansible_ssh_private_key_file": "ssh.key_file",
    "k8s_nodename": "kubernetes.node_name",
}
_SSH_ARGUMENTS = ("ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args")
_OVER_SSH = ("ssh", "smart", "paramiko", "paramiko_ssh")
VARIABLES = (*_SETTINGS, *_SSH_ARGUMENTS, "ansible_connection")


@dataclass
class Connection:
    """Each mapping goes by a setting's full name, such as `ssh.port`."""

    is_over_ssh: bool
    settings: dict[str, str] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)  # the variable behind each setting
    unreadable: dict[str, str] = field(default_factory=dict)  # templates, and what is encrypted
    # The variables that have arguments for ssh that no setting can express.
    with_other_arguments: list[str] = field(default_factory=list)

    def take(self, setting: str, value: Any, origin: str) -> None:
        """An empty value sets nothing."""
        if not is_literal(value):
            self.unreadable[setting] = origin
            self.settings.pop(setting, None)
        elif text := str(value):
            self.settings[setting] = text
            self.origins[setting] = origin
            self.unreadable.pop(setting, None)


def is_literal(value: Any) -> bool:
    """Whether it is a plain value, and neither a template nor encrypted."""
    return isinstance(value, str | int | float) and not re.search(r"\{[{%]|\$\{?\w", str(value))


def from_variables(variables: Mapping[str, Any]) -> Connection:
    plugin = variables.get("ansible_connection", "ssh")
    found = Connection(is_literal(plugin) and str(plugin).rpartition(".")[2] in _OVER_SSH)
    for variable, setting in _SETTINGS.items():
        if variable in variables:
            found.take(setting, variables[variable], variable)
    for variable in _SSH_ARGUMENTS:
        text = variables.get(variable, "")
        arguments = ssh_arguments.parse(text) if isinstance(text, str) else None
        # ssh uses the first jump host that it is given.
        if arguments and arguments.bastion and "ssh.bastion" not in found.settings:
            found.take("ssh.bastion", arguments.bastion, f"the bastion in {variable}")
        if not arguments or arguments.has_more:
            found.with_other_arguments.append(variable)
    return found
