"""The toolkit's settings on the node, and the programs that they name."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from provisioner.model.reply import Raw, parse_toml


@dataclass(frozen=True)
class ToolkitFiles:
    lines: Mapping[str, int]  # where config.toml sets each dotted key
    absent: frozenset[str]  # of its own programs, and of those that config.toml names
    plugin_uses_cdi: bool


@dataclass(frozen=True)
class ToolkitFacts:
    config: Mapping[str, Any] | None  # None if it cannot be parsed
    files: ToolkitFiles | None


def _files(raw: Raw) -> ToolkitFiles | None:
    if not raw:
        return None
    return ToolkitFiles(raw["lines"], frozenset(raw["absent"]), raw["plugin_uses_cdi"])


def parse_toolkit(raw: Raw) -> ToolkitFacts:
    config = parse_toml(raw["driver"]["toolkit_config"] or "")
    return ToolkitFacts(config, _files(raw["toolkit"]))
