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
class FailedDisruption:
    """A reboot or a restart after which its finding was still there."""

    role: str
    finding: str
    situation: str  # a digest of the settings and packages at the time
    when: str


@dataclass(frozen=True)
class Journal:
    # What is owed to a node that a run took out of service: under `after`, the hook.
    turn: Mapping[str, Any] = field(default_factory=dict)
    paused: Mapping[str, str] = field(default_factory=dict)
    intent: str | None = None  # of the settings that `apply` last brought it to
    now: str = ""  # by the node's clock
    recent: tuple[Pass, ...] = ()
    gpus: tuple[str, ...] = ()  # the addresses of the most that the node has been seen to have
    failed_disruptions: tuple[FailedDisruption, ...] = ()  # since its files last changed


def parse(state: Mapping[str, Any]) -> Journal:
    return Journal(
        state.get("turn") or {},
        state.get("paused") or {},
        state.get("intent"),
        state.get("now", ""),
        tuple(Pass(**entry) for entry in state.get("recent", ())),
        tuple(state.get("gpus") or ()),
        tuple(
            FailedDisruption(entry["role"], entry["finding"], entry["situation"], entry["when"])
            for entry in state.get("failed_disruptions", ())
        ),
    )
