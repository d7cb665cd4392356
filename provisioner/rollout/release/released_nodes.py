"""Which nodes were released from this controller. After --purge, a node cannot tell that itself."""

import json
import os
from contextlib import suppress
from pathlib import Path

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.engine.log import state_folder
from provisioner.remote import journal

VERSION = 1


def remember(node: Node, owner: str) -> None:
    path = _file(node)
    path.parent.mkdir(parents=True, exist_ok=True)
    note = {"version": VERSION, "node": node.name, "owner": owner, "when": journal.now()}
    path.write_text(json.dumps(note))


def forget(node: Node) -> None:
    """Remove the note of a node that has been adopted again."""
    # A note that stays does not count, since the node's journal has a pass by now.
    with suppress(OSError):
        _file(node).unlink()


def is_released(node: Node, facts: Facts) -> bool:
    """Return whether the node was released, and no `apply` has adopted it since."""
    if facts.is_released:
        return True
    return not facts.host.journal.recent and os.path.exists(_file(node))


def who_and_when(node: Node) -> dict[str, str] | None:
    """Return the `owner` and the `when` of the node's note, if it has one that can be read."""
    try:
        note = json.loads(_file(node).read_text())
        return {"owner": note["owner"], "when": note["when"]}
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _file(node: Node) -> Path:
    return state_folder() / "released" / f"{node.route_digest}.json"
