"""A k0sctl file. Its roles become groups."""

import re
from pathlib import Path
from typing import Any

from provisioner.adopt.imported import Imported
from provisioner.cluster.merge import dig


def read(root: Any, source: Path) -> Imported:
    found, hosts = Imported(), dig(root, "spec", "hosts")
    for host in hosts if isinstance(hosts, list) else ():
        link = dig(host, "ssh") or dig(host, "openSSH")
        if not isinstance(address := dig(link, "address"), str):
            found.notes.add("a host that is not reached over SSH was left out")
            continue
        name = str(host.get("hostname") or address)
        name += f"-{link.get('port')}" * (name in found.nodes)
        role, flags = str(host.get("role", "worker")), str(host.get("installFlags"))
        groups = ["controller", "worker"] if role == "single" else role.split("+")
        found.nodes[name] = {"group": groups, "runtime.kind": "k0s"}
        given = {"ssh.user": link.get("user", "root" if "ssh" in host else "")}
        given |= {"address": address if name != address else "", "ssh.port": link.get("port", "")}
        if isinstance(key := link.get("keyPath"), str):
            given["ssh.key_file"] = key if key[:1] in "~/$" else str(source.parent.absolute() / key)
        if jump := dig(link, "bastion", "address"):
            own = link["bastion"]
            given["ssh.bastion"] = f"{own.get('user', 'root')}@{jump}:{own.get('port', 22)}"
        if kubelet := re.search(r"--kubelet-root-dir[= ]([\w/.-]+)", flags):
            given["runtime.kubelet_root"] = kubelet[1]
        for setting, value in given.items():
            found.take(name, setting, setting, value)
        for left in {"hooks", "files", "configPath"} & {*host, *link}:
            found.notes.add(f"`{left}` was left out")
    return found
