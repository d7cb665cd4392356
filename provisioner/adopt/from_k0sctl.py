"""A k0sctl file. Its roles become groups."""

import re
from pathlib import Path
from typing import Any

from provisioner.adopt.imported import Imported
from provisioner.cluster.merge import dig


def read(root: Any, source: Path) -> Imported:
    found = Imported()
    hosts = dig(root, "spec", "hosts")
    if isinstance(hosts, list):
        for host in hosts:
            _add_host(found, host, source.parent.absolute())
    return found


def _add_host(found: Imported, host: Any, folder: Path) -> None:
    connection = dig(host, "ssh") or dig(host, "openSSH")
    address = dig(connection, "address")
    if not isinstance(address, str):
        found.notes.add("a host that is not reached over SSH was left out")
        return
    name = str(host.get("hostname") or address)
    if name in found.nodes:
        name += f"-{connection.get('port')}"
    role = str(host.get("role", "worker"))
    groups = ["controller", "worker"] if role == "single" else role.split("+")
    found.nodes[name] = {"group": groups, "runtime.kind": "k0s"}

    # k0sctl's own client logs in as root by default. OpenSSH follows the user's configuration.
    default_user = "root" if "ssh" in host else ""
    settings = {
        "ssh.user": connection.get("user", default_user),
        "address": address if name != address else "",
        "ssh.port": connection.get("port", ""),
    }
    key = connection.get("keyPath")
    if isinstance(key, str):
        is_relative = bool(key) and not key.startswith(("~", "/", "$"))
        settings["ssh.key_file"] = str(folder / key) if is_relative else key
    if dig(connection, "bastion", "address"):
        bastion = {"user": "root", "port": 22} | connection["bastion"]
        settings["ssh.bastion"] = f"{bastion['user']}@{bastion['address']}:{bastion['port']}"
    if kubelet_root := re.search(
        r"--kubelet-root-dir[= ]([\w/.-]+)", str(host.get("installFlags"))
    ):
        settings["runtime.kubelet_root"] = kubelet_root[1]
    for setting, value in settings.items():
        found.add_setting(name, setting, value, origin=setting)
    for field in ("hooks", "files", "configPath"):
        if field in host or field in connection:
            found.notes.add(f"`{field}` was left out")
