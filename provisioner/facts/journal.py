"""What earlier runs have left in a node's journal."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Pass:
    run: str
    command: str | None
    started: str
    outcome: str
    findings: list[str]


@dataclass(frozen=True)
class Journal:
    # What is owed to a node that a run took out of service: under `after`, the hook.
    turn: Mapping[str, Any] = field(default_factory=dict)
    paused: Mapping[str, str] = field(default_factory=dict)
    intent: str | None = None  # of the settings that `apply` last brought it to
    now: str = ""  # by the node's clock
    recent: tuple[Pass, ...] = ()


def parse(state: Mapping[str, Any]) -> Journal:
    return Journal(
        state.get("turn") or {},
        state.get("paused") or {},
        state.get("intent"),
        state.get("now", ""),
        tuple(Pass(**entry) for entry in state.get("recent", ())),
    )
