"""What a rule of the cluster reports."""

from dataclasses import dataclass

from provisioner.components.node import Node


@dataclass(frozen=True)
class Broken:
    setting: str  # of the node if there is one, or else of the cluster
    message: str
    node: Node | None = None
    is_warning: bool = False
