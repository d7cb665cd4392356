"""What a component says."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal

from provisioner.components.fixes import Fix
from provisioner.facts.questions import Request, Source


class Disruption(IntEnum):
    SAFE = 0
    RESTART = 1
    REBOOT = 2

    def __str__(self) -> str:
        return self.name.lower()


@dataclass(frozen=True)
class Wish:
    """Packages that a component wants. The plan merges all wishes into one transaction."""

    request: Request = field(default_factory=Request)
    sources: tuple[Source, ...] = ()
    driver: str | None = None  # the version that the node must end up with
    kernel: str | None = None  # the kernel that will boot afterwards
    strands: str = ""  # what it replaces that no repository has any more


@dataclass(frozen=True)
class Finding:
    id: str
    summary: str
    observed: str = ""
    wanted: str = ""
    severity: Literal["error", "warning"] = "error"
    fix: Fix | None = None
    disruption: Disruption = Disruption.SAFE  # of the fix
    wish: Wish | None = None
    blocks: bool = False  # nothing on the node is changed while this holds
    waits: bool = False  # for a permission, a person or another run
    unknown: bool = False  # the node could not be assessed


@dataclass(frozen=True)
class Later:
    """Work that is expected once the known changes are made."""

    summary: str
    disruption: Disruption


class Refusal(Exception):
    """What is wanted cannot be had, and the node is left as it is."""

    def __init__(self, id: str, summary: str, observed: str = "", wanted: str = "") -> None:
        super().__init__(summary)
        self.finding = Finding(id, summary, observed, wanted, blocks=True)


class Deferred(Exception):
    """What is wanted cannot be worked out until an earlier change has been made."""
