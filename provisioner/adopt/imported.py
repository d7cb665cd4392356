"""What an importer yields."""

import re
from dataclasses import dataclass, field
from typing import Any

from provisioner.adopt.compose import Flat


class SourceError(Exception):
    """The file cannot be imported."""


@dataclass
class Imported:
    nodes: dict[str, Flat] = field(default_factory=dict)
    notes: set[str] = field(default_factory=set)

    def take(self, name: str, origin: str, setting: str, value: Any) -> None:
        if not isinstance(value, str | int | float) or re.search(r"\{[{%]|\$\{?\w", str(value)):
            self.notes.add(f"{origin} is a template or is encrypted, and was left out")
        elif value != "":
            text = str(value).partition("-")[0] if setting == "driver.version" else str(value)
            self.nodes[name][setting] = (
                int(text) if setting == "ssh.port" and text.isdigit() else text
            )
