"""What is known about each finding id. PREFIX.yaml, in this folder, has the ids of one prefix.

To add a prefix, add its file. A file maps each id to the fields of `Entry`.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import yaml

_FOLDER = Path(__file__).parent
# PyYAML can be built without its C loader, which is ten times as fast.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass(frozen=True)
class Entry:
    # A component may override the impact, where it depends on the node's state.
    impact: Literal["down", "at_risk", "drift"]
    # The usual disruption of the tool's own repair, or what happens for want of one.
    fix: Literal["safe", "restart", "reboot", "stops", "by hand", "wait", "none"]
    cause: str  # what happened; its first sentence is the id's line in docs/findings.md
    evidence: str  # where to look
    meanwhile: str  # what users see until it is repaired
    cure: str  # the command that repairs it
    prevention: str  # how to keep it away


@cache
def _read(prefix: str) -> dict[str, Entry]:
    path = _FOLDER / f"{prefix}.yaml"
    if not path.is_file():
        return {}
    entries = yaml.load(path.read_text("utf-8"), _LOADER)
    return {id: Entry(**fields) for id, fields in entries.items()}


def find(id: str) -> Entry | None:
    """Reads only the file of this id's prefix, so that a run pays for no more than it reports."""
    return _read(id.partition(".")[0]).get(id)


def everything() -> dict[str, Entry]:
    prefixes = sorted(path.stem for path in _FOLDER.glob("*.yaml"))
    return {id: entry for prefix in prefixes for id, entry in _read(prefix).items()}
