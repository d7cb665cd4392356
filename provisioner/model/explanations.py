"""What is known about each finding id.

A folder that reports findings has a findings.yaml, which maps each id to the fields of `Entry`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import yaml

from provisioner.model.yaml_loader import LOADER

_PACKAGE = Path(__file__).parents[1]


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
    traits: Sequence[str] = ()  # members of `Trait`, in lower case


@cache
def everything() -> dict[str, Entry]:
    """In the order of the ids' prefixes."""
    entries: dict[str, Entry] = {}
    for path in sorted([*_PACKAGE.glob("*/findings.yaml"), *_PACKAGE.glob("*/*/findings.yaml")]):
        for id, fields in yaml.load(path.read_text("utf-8"), LOADER).items():
            if id in entries:
                raise ValueError(f"{path} explains {id}, which another file does already")
            entries[id] = Entry(**fields)
    return dict(sorted(entries.items(), key=lambda item: item[0].partition(".")[0]))


def find(id: str) -> Entry | None:
    """An id such as `site.scratch`, which a user has named, has the entry `site.NAME`."""
    family, _, name = id.partition(".")
    return everything().get(id) or everything().get(f"{family}.NAME" if name else id)
