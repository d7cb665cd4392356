"""A lab's nodes as the group `gpu` of an inventory for plain ansible-playbook."""

import shlex
from pathlib import Path
from typing import Any

import yaml


def of(inventory: str, folder: Path) -> str:
    """The same nodes, mirrors and subscription as the command's inventory, but no driver."""
    document = yaml.safe_load(inventory)
    defaults = document["defaults"]
    site = {name: defaults[name] for name in ("repositories", "rhel") if name in defaults}
    for repository in site["repositories"].values():
        if "key" in repository:
            repository["key"] = str(folder / repository["key"])
    if "rhel" in site:
        site["rhel"]["activation_key"] = {"file": str(folder / "activation_key")}

    options = [
        f'{name}="{str(folder / defaults["ssh"][setting]).replace("%", "%%")}"'
        for name, setting in (
            ("IdentityFile", "key_file"),
            ("UserKnownHostsFile", "known_hosts_file"),
        )
    ]
    variables = {
        "ansible_user": defaults["ssh"]["user"],
        "ansible_ssh_common_args": shlex.join(word for x in options for word in ("-o", x)),
        "provisioner_defaults": site,
        "lab_folder": str(folder),
    }
    hosts = {name: _host(node) for name, node in document["nodes"].items()}
    return yaml.safe_dump({"gpu": {"hosts": hosts, "vars": variables}})


def _host(node: dict[str, Any]) -> dict[str, Any]:
    return {"ansible_host": node["address"], "ansible_port": node.get("ssh", {}).get("port", 22)}
