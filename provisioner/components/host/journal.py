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

    step: str  # of the fix. The journal has it under the key `role`.
    finding: str
    situation: str  # a digest of the settings and packages at the time
    when: str

    def as_stored(self) -> dict[str, str]:
        return {
            "role": self.step,
            "finding": self.finding,
            "situation": self.situation,
            "when": self.when,
        }


@dataclass(frozen=True)
class Journal:
    # Set while a run has the node out of service. Its key `after` names the hook that is owed.
    turn: Mapping[str, Any] = field(default_factory=dict)
    paused: Mapping[str, str] = field(default_factory=dict)
    intent: str | None = None  # of the settings that `apply` last brought it to
    now: str = ""  # by the node's clock
    recent: tuple[Pass, ...] = ()
    gpus: tuple[str, ...] = ()  # the bus addresses, when the node had the most GPUs
    failed_disruptions: tuple[FailedDisruption, ...] = ()  # since its files last changed

    @property
    def has_mere_claim(self) -> bool:
        """A run has claimed the node for a turn, and owes it nothing yet."""
        return self.turn.keys() == {"run"}


def parse_journal(state: Mapping[str, Any]) -> Journal:
    return Journal(
        turn=state["turn"] or {},
        paused=state["paused"] or {},
        intent=state["intent"],
        now=state["now"],
        recent=tuple(Pass(**entry) for entry in state["recent"]),
        gpus=tuple(state["gpus"] or ()),
        failed_disruptions=tuple(
            FailedDisruption(entry["role"], entry["finding"], entry["situation"], entry["when"])
            for entry in state["failed_disruptions"]
        ),
    )
