"""Fabric Manager's settings on the node, and the state of the fabric."""

from collections.abc import Mapping
from dataclasses import dataclass

from provisioner.model.reply import Raw


@dataclass(frozen=True)
class FabricManagerFacts:
    config: str = ""  # the path of fabricmanager.cfg
    settings: Mapping[str, str] | None = None
    listens: bool = False  # its command socket exists
    socket_folder: str | None = None  # our tmpfiles entry
    has_umad: bool = False  # ib_umad is loaded, and will be at the next boot
    query: Raw | None = None  # nvidia-smi's output about the fabric


def parse_fabric_manager(reply: Raw) -> FabricManagerFacts:
    """Where Fabric Manager is not installed, the section holds at most the query."""
    return FabricManagerFacts(**reply["fabric"])
