"""Which nodes were released from this controller. After --purge, a node cannot tell that itself."""

import json
import os
from pathlib import Path

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.engine.log import state_folder

VERSION = 1


def write(node: Node) -> None:
    path = _file(node)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"version": VERSION, "node": node.name}))


def is_released(node: Node, facts: Facts) -> bool:
    """It is until a pass has changed it again. The controller's note is not removed then."""
    if facts.is_released:
        return True
    return not facts.host.journal.recent and os.path.exists(_file(node))


def _file(node: Node) -> Path:
    return state_folder() / "released" / f"{node.route_digest}.json"
