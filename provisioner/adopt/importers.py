"""Hosts from an Ansible inventory or a k0sctl file. Nothing in either is evaluated or run."""

import os
from pathlib import Path

from provisioner.adopt import from_ansible, from_k0sctl
from provisioner.adopt.imported import Imported, SourceError
from provisioner.cluster.merge import dig
from provisioner.inventory import document
from provisioner.inventory.errors import InventoryError


def read(source: Path, group: str | None, runs_scripts: bool) -> Imported:
    if not source.exists():
        raise SourceError(f"{source} does not exist")
    try:
        root = document.read(source)[0] if source.is_file() else None
    except InventoryError:
        root = None
    is_k0sctl = "k0sctl" in str(dig(root, "apiVersion"))
    found = from_k0sctl.read(root, source) if is_k0sctl else from_ansible.read(source, runs_scripts)
    if not found.nodes:
        is_dynamic = dig(root, "plugin") or (source.is_file() and os.access(source, os.X_OK))
        hint = ", and is only run with --run-scripts" * bool(is_dynamic and not runs_scripts)
        raise SourceError(f"{source} lists no host{hint}")
    names = sorted({name for own in found.nodes.values() for name in own["group"]})
    found.nodes = {n: own for n, own in found.nodes.items() if group in ("all", *own["group"])}
    if not found.nodes:
        lack = f"no host is in the group {group}" if group else "say which hosts have GPUs"
        raise SourceError(f"{lack}: give --group one of {', '.join(['all', *names])}")
    return found
