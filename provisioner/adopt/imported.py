"""What an importer is asked for, and what it yields."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from provisioner.adopt.compose import Flat


class SourceError(Exception):
    """The file cannot be imported."""


@dataclass(frozen=True)
class Request:
    sources: tuple[Path, ...]
    group: str | None = None
    runs_scripts: bool = False
    alone: bool = False  # without the other sources that an ansible.cfg names
    playbook_dir: Path | None = None

    def selects(self, groups: Sequence[str]) -> bool:
        return self.group in ("all", *groups)


def shown(path: Path | str) -> str:
    """For a message: from the current folder, unless that is the longer way."""
    return min(os.path.relpath(path), str(path), key=len)


def is_literal(value: Any) -> bool:
    """A plain value, and neither a template nor encrypted."""
    return isinstance(value, str | int | float) and not re.search(r"\{[{%]|\$\{?\w", str(value))


@dataclass
class Imported:
    nodes: dict[str, Flat] = field(default_factory=dict)
    notes: set[str] = field(default_factory=set)

    def take(self, name: str, origin: str, setting: str, value: Any) -> None:
        if not is_literal(value):
            self.notes.add(f"{origin} is a template or is encrypted, and was left out")
        elif value != "":
            text = str(value).partition("-")[0] if setting == "driver.version" else str(value)
            self.nodes[name][setting] = (
                int(text) if setting == "ssh.port" and text.isdigit() else text
            )
