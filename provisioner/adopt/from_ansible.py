"""An Ansible inventory, through Ansible's own parser, with DeepOps's driver variables."""

import os
import re
from pathlib import Path
from typing import Any

from provisioner.adopt.imported import Imported, SourceError

# The later of two names for one setting wins, as in Ansible.
_VARIABLES = {
    **dict.fromkeys(("ansible_host", "ansible_ssh_host"), "address"),
    **dict.fromkeys(("ansible_user", "ansible_ssh_user"), "ssh.user"),
    **dict.fromkeys(("ansible_port", "ansible_ssh_port"), "ssh.port"),
    **dict.fromkeys(("ansible_private_key_file", "ansible_ssh_private_key_file"), "ssh.key_file"),
    "k8s_nodename": "kubernetes.node_name",
    "nvidia_driver_branch": "driver.version",
    "nvidia_driver_ubuntu_branch": "driver.version",
    "nvidia_driver_package_version": "driver.version",
}
_SECRET = re.compile(r"pass(word|wd|phrase)?($|_)|secret|token|_key$", re.IGNORECASE)
_JUMP = re.compile(r"(?:-J\s*|ProxyJump[= ])[\"']?([^\s\"']+)")
_PROXY = re.compile(r"ProxyCommand[= ][\"']?ssh ([^\"']*)")


def read(source: Path, runs_scripts: bool) -> Imported:
    plugins = ["script", "auto"] * runs_scripts + ["yaml", "ini", "toml"]
    # Ansible reads these as it is imported. An ansible.cfg nearby could name code to run.
    os.environ.update(
        ANSIBLE_INVENTORY_ENABLED=",".join(plugins),
        ANSIBLE_VARS_ENABLED="host_group_vars",
        ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS="ignore",
        ANSIBLE_INVENTORY_UNPARSED_FAILED="true",
    )
    from ansible.errors import AnsibleError
    from ansible.inventory.helpers import get_group_vars
    from ansible.inventory.manager import InventoryManager
    from ansible.parsing.dataloader import DataLoader
    from ansible.plugins.loader import init_plugin_loader, vars_loader
    from ansible.utils.display import Display

    # Its complaints quote the file's lines, which may hold passwords.
    Display.display = lambda *_, **__: None
    init_plugin_loader()
    found, loader, path = Imported(), DataLoader(), source.absolute()
    files, folder = vars_loader.get("host_group_vars"), path if path.is_dir() else path.parent

    def from_files(entity: Any) -> dict[str, Any]:
        try:
            return dict(files.get_vars(loader, str(folder), [entity]))
        except AnsibleError:
            found.notes.add(
                f"the variables of {entity} are encrypted or damaged, and were left out"
            )
            return {}

    try:
        hosts = InventoryManager(loader, [str(path)]).get_hosts()
    except AnsibleError:
        hint = "; a script or a plugin's file is only run with --run-scripts" * (not runs_scripts)
        raise SourceError(f"Ansible's parser does not accept {source}{hint}") from None
    for host in hosts:
        groups = sorted(
            host.get_groups(), key=lambda group: (group.depth, group.priority, group.name)
        )
        variables = get_group_vars(groups)
        for own in (*map(from_files, groups), host.vars, from_files(host)):
            variables |= own
        names = [str(group.name) for group in groups if group.name not in ("all", "ungrouped")]
        found.nodes[str(host.name)] = {"group": names}
        _convert(found, str(host.name), variables)
    return found


def _convert(found: Imported, name: str, variables: dict[str, Any]) -> None:
    for variable, setting in _VARIABLES.items():
        if variable in variables:
            found.take(name, variable, setting, variables[variable])
    node = found.nodes[name]
    if node.get("address") == name:
        del node["address"]
    found.notes |= {f"the secret {v} was dropped" for v in variables if _SECRET.search(str(v))}
    if variables.get("ansible_connection", "ssh") not in ("ssh", "smart", "paramiko"):
        found.notes.add(f"{name} is not reached over SSH by Ansible, and will be here")
    texts = (variables.get(f"ansible_ssh_{kind}_args") for kind in ("common", "extra"))
    arguments = " ".join(text for text in texts if isinstance(text, str))
    if bastion := _bastion(arguments):
        found.take(name, "the bastion", "ssh.bastion", bastion)
    elif arguments:
        found.notes.add("Ansible's extra SSH arguments were left out: put them in ~/.ssh/config")
    # `false` is DeepOps's default, and so no choice: it would replace open modules that work.
    if _switch(variables.get("nvidia_driver_ubuntu_use_open_kernel_modules")):
        node["driver.flavor"] = "open"
    if _switch(variables.get("nvidia_driver_persistence_mode_on")) is False:
        node["persistence"] = False
    preinstalled = _switch(variables.get("gpu_operator_preinstalled_nvidia_software"))
    if _switch(variables.get("deepops_gpu_operator_enabled")) and preinstalled is False:
        node["driver.owner"] = "operator"
        if "." not in node.get("driver.version", "."):
            del node["driver.version"]


def _switch(value: Any) -> bool | None:
    words = {"true": True, "yes": True, "false": False, "no": False}
    return words.get(str(value).lower()) if isinstance(value, str | bool) else None


def _bastion(arguments: str) -> str | None:
    if jump := _JUMP.search(arguments):
        return None if "," in jump[1] else jump[1]
    if not (proxy := _PROXY.search(arguments)):
        return None
    options = dict(re.findall(r"(?:^|\s)-([pl]) *(\S+)", proxy[1]))
    words = re.sub(r"(^|\s)-[WpliFo] *\S+|(^|\s)-\w+", "", proxy[1]).split()
    user, port = (
        f"{options['l']}@" if "l" in options else "",
        f":{options['p']}" if "p" in options else "",
    )
    return user + words[0] + port if len(words) == 1 else None
