"""The options that commands share."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    inventory: Path
    limit: str | None
    as_json: bool
    verbose: bool = False
    forks: int = 20
    allow: str | None = None
    ignore_busy: bool = False
