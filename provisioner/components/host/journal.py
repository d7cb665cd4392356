"""What earlier runs have left in a node's journal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from provisioner.components.diagnostics.actions.verdict import PASSED

_GATE_VERSION = 1
_LAST_TURN_VERSION = 1


class Pass(NamedTuple):
    """A tuple, which is quick to make and small: every node reports up to twenty of these."""

    run: str
    command: str | None
    started: str
    outcome: str
    findings: list[str]
    # Facts that an earlier release saved lack these two.
    ended: str | None = None
    disruptions: Sequence[str | None] = ()  # of each change
    # Only the passes of a saved plan have these two. See plan/follow_ups.py.
    plan: str | None = None
    follow_ups: Sequence[str] | None = None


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
class DiagnosticsAttempt:
    level: int
    boot_id: str
    has_passed: bool


@dataclass(frozen=True)
class GateRecord:
    """What a disrupted node is judged against on its way back. The defaults excuse nothing."""

    came_with: frozenset[tuple[str, str]] = frozenset()  # see turns/keeping_out.py
    was_serving: bool = True
    repairing: frozenset[str] = frozenset()  # the GPUs that the turn has set out to mend
    diagnostics: DiagnosticsAttempt | None = None  # the last one since the last disruption

    def has_passed(self, level: int, boot_id: str) -> bool:
        attempt = self.diagnostics
        if not (attempt and attempt.has_passed):
            return False
        return attempt.level >= level and attempt.boot_id == boot_id

    def as_stored(self) -> dict[str, Any]:
        """For a disruption, after which no earlier diagnostics count."""
        return {
            "version": _GATE_VERSION,
            "came_with": sorted(map(list, self.came_with)),
            "was_serving": self.was_serving,
            "repairing": sorted(self.repairing),
        }


@dataclass(frozen=True)
class LastTurn:
    """The last disruption by `apply` from which the node has returned to service."""

    goal: str  # a digest of its work
    boot_id: str
    left_with: frozenset[tuple[str, str]]  # as `came_with` above
    seconds: int | None  # from its first change until it was back, if one run saw all of that
    seconds_ago: float = 0
    ended: datetime | None = None  # by the node's clock, once its journal has it

    def as_stored(self) -> dict[str, Any]:
        return {
            "version": _LAST_TURN_VERSION,
            "goal": self.goal,
            "boot_id": self.boot_id,
            "left_with": sorted(map(list, self.left_with)),
            "seconds": self.seconds,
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
    gate: GateRecord = GateRecord()
    last_turn: LastTurn | None = None
    turn_failed: bool = False

    @property
    def has_mere_claim(self) -> bool:
        """A run has claimed the node for a turn, and owes it nothing yet."""
        return self.turn.keys() == {"run"}

    def turn_seconds(self) -> dict[str, float]:
        """What the last whole turn of each disruption took, from its first change.

        Only `last_turn` has the way back to service too. Of other turns, the passes tell.
        """
        turns: dict[str, list[Pass]] = {}
        for each in self.recent:
            if each.run in turns or _disruption_of([each]):
                turns.setdefault(each.run, []).append(each)
        found: dict[str, float] = {}
        for passes in turns.values():
            disruption, seconds = _disruption_of(passes), _seconds_of(passes)
            if disruption and seconds:
                found[disruption] = seconds
        by_apply = [passes for passes in turns.values() if passes[0].command == "apply"]
        whole_seconds = _if_plausible(self.last_turn.seconds) if self.last_turn else None
        if by_apply and whole_seconds and not self.turn:
            is_whole = all(each.outcome == "done" for each in by_apply[-1])
            if is_whole and (disruption := _disruption_of(by_apply[-1])):
                found[disruption] = whole_seconds
        return found


def _disruption_of(passes: Sequence[Pass]) -> str | None:
    levels = {level for each in passes for level in each.disruptions}
    return next((level for level in ("reboot", "restart") if level in levels), None)


def _seconds_of(passes: Sequence[Pass]) -> float | None:
    """None unless all went well, and the node's clock was not set meanwhile."""
    if any(each.outcome != "done" for each in passes):
        return None
    try:
        began = datetime.fromisoformat(passes[0].started)
        seconds = (datetime.fromisoformat(passes[-1].ended or "") - began).total_seconds()
    except (TypeError, ValueError):
        return None
    return _if_plausible(seconds)


def _if_plausible(seconds: object) -> float | None:
    """A turn of more than a day tells of a clock that was set, and not of the next turn."""
    if isinstance(seconds, int | float) and 0 < seconds <= timedelta(days=1).total_seconds():
        return seconds
    return None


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
        gate=parse_gate(state.get("gate")),
        last_turn=_parse_last_turn(state.get("last_turn"), state["now"]),
        turn_failed=bool(state.get("turn_failed")),
    )


def _parse_last_turn(stored: Mapping[str, Any] | None, now: str) -> LastTurn | None:
    if not stored or stored["version"] != _LAST_TURN_VERSION:
        return None
    ended = datetime.fromisoformat(stored["ended"])
    age = datetime.fromisoformat(now) - ended
    return LastTurn(
        stored["goal"],
        stored["boot_id"],
        frozenset((id, gpu) for id, gpu in stored["left_with"]),
        stored["seconds"],
        # The node's clock may have been set back since.
        seconds_ago=max(age.total_seconds(), 0),
        ended=ended,
    )


def parse_gate(stored: Mapping[str, Any] | None) -> GateRecord:
    if not stored or stored["version"] != _GATE_VERSION:
        return GateRecord()
    attempt = None
    if tried := stored.get("diagnostics"):
        attempt = DiagnosticsAttempt(tried["level"], tried["boot_id"], tried["outcome"] == PASSED)
    return GateRecord(
        came_with=frozenset((id, gpu) for id, gpu in stored.get("came_with", ())),
        was_serving=stored.get("was_serving", True),
        repairing=frozenset(stored.get("repairing", ())),
        diagnostics=attempt,
    )
