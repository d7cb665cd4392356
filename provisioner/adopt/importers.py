"""Read hosts from an Ansible inventory or a k0sctl file. No template in either is evaluated."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from provisioner.adopt import from_ansible, from_k0sctl
from provisioner.adopt.imported import Imported, Request, SourceError
from provisioner.cluster.merge import dig
from provisioner.inventory import document
from provisioner.inventory.errors import InventoryError


def read(request: Request) -> Imported:
    sources = tuple(path for source in request.sources for path in _listed_in(source))
    k0sctl = {path: root for path in sources if (root := _as_k0sctl(path))}
    if not k0sctl:
        found = from_ansible.read(replace(request, sources=sources))
    elif len(sources) == 1:
        found = from_k0sctl.read(k0sctl[sources[0]], sources[0])
    else:
        raise SourceError(f"{next(iter(k0sctl))} is a k0sctl file, and is imported by itself")
    if not found.nodes:
        raise _with_notes(f"{', '.join(map(str, sources))} lists no host", found)
    groups = sorted({group for node in found.nodes.values() for group in node["group"]})
    found.nodes = {
        name: node for name, node in found.nodes.items() if request.selects(node["group"])
    }
    if not found.nodes:
        problem = "say which hosts have GPUs"
        if request.group:
            problem = f"no host is in the group {request.group}"
        raise _with_notes(f"{problem}: give --group one of {', '.join(['all', *groups])}", found)
    return found


def _listed_in(source: Path) -> Iterator[Path]:
    """A name with commas is a list, unless a file has that name."""
    names = [str(source)] if os.path.exists(source) else str(source).split(",")
    # The shell expands only a tilde that starts a word.
    paths = [Path(os.path.expanduser(name.strip())) for name in names if name.strip()]
    for path in paths or [source]:
        if not os.path.exists(path):
            raise SourceError(f"{path} does not exist")
        yield path


def _as_k0sctl(path: Path) -> Any:
    """The file's content if it is a k0sctl file, or else None."""
    try:
        root = document.read(path)[0] if path.is_file() else None
    except InventoryError:
        return None
    return root if "k0sctl" in str(dig(root, "apiVersion")) else None


def _with_notes(message: str, found: Imported) -> SourceError:
    """What was left out may be why a host or a group is missing."""
    return SourceError("\n".join([message, *sorted(found.notes)]))
