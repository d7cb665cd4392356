"""What an importer is asked for, and what it yields."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from provisioner.adopt.compose import FlatSettings
from provisioner.inventory.live.connection import is_literal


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
        """Whether a host in these groups is to be imported."""
        return self.group in ("all", *groups)


def shown(path: Path | str) -> str:
    """The path for a message: relative to the current folder, if that is shorter."""
    return min(os.path.relpath(path), str(path), key=len)


@dataclass
class Imported:
    nodes: dict[str, FlatSettings] = field(default_factory=dict)
    notes: set[str] = field(default_factory=set)

    def note_unreadable(self, origin: str) -> None:
        self.notes.add(f"{origin} is a template or is encrypted, and was left out")

    def add_setting(self, node: str, setting: str, value: Any, origin: str) -> None:
        """An empty value sets nothing. `origin` is the value's name in the source, for a note."""
        if not is_literal(value):
            self.note_unreadable(origin)
            return
        text = str(value)
        if not text:
            return
        if setting == "driver.version":
            # A package's version ends in its revision, as in 580.95.05-0ubuntu1.
            self.nodes[node][setting] = text.partition("-")[0]
        elif setting == "ssh.port" and text.isdigit():
            self.nodes[node][setting] = int(text)
        else:
            self.nodes[node][setting] = text
