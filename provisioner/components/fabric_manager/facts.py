"""Fabric Manager's settings on the node, and the state of the fabric."""

from collections.abc import Mapping
from dataclasses import dataclass

from provisioner.model.reply import Raw


@dataclass(frozen=True)
class FabricManagerFacts:
    config: str = ""
    settings: Mapping[str, str] | None = None
    listens: bool = False
    socket_folder: str | None = None  # our tmpfiles entry
    has_umad: bool = False
    query: Raw | None = None


def parse_fabric_manager(raw: Raw) -> FabricManagerFacts | None:
    """None for saved facts that lack the section."""
    return FabricManagerFacts(**raw["fabric"]) if "fabric" in raw else None
