"""Which of the whole inventory's nodes are out of service, by roll calls and by the schedulers."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from typing import Any

from provisioner.components.host.facts import Lock, parse_lock
from provisioner.rollout.context import Context
from provisioner.rollout.schedulers.protocol import Claim, Standing, Unreadable
from provisioner.rollout.turns.slots import Outages
from provisioner.rollout.turns.subject import Subject
from provisioner.rollout.turns.taken_down import TakenDown


class Cause(Enum):
    """Why a node is out. Each value is how a report says so."""

    HELD = "held by another run"
    UNFINISHED = "left in an unfinished turn"
    FAILED = "failed in a turn"
    AWAY = "in a turn, and not answering"
    LOST = "not back from a turn"
    SILENT = "not answering"
    UNREADABLE = "of unknown state: see `provisioner check`"
    QUARANTINED = "in quarantine"
    UNSCHEDULABLE = "cordoned, drained or down"
    WITH_ANOTHER = "being rebooted, upgraded or removed by another controller"

    @property
    def is_by_this_tool(self) -> bool:
        return self in (Cause.HELD, Cause.UNFINISHED, Cause.FAILED, Cause.AWAY, Cause.LOST)


@dataclass(frozen=True)
class Absence:
    cause: Cause
    rival: str | None = None  # the token of a run that may be at work on the node now


class Fleet:
    def __init__(
        self,
        context: Context,
        taken_down: TakenDown,
        control_plane: Collection[str],
        uses_ssh: bool,
    ) -> None:
        """`control_plane` has nodes of it that no scheduler may know of.

        Without `uses_ssh`, only the schedulers are asked.
        """
        self._errors: list[Unreadable] = []  # of the schedulers that could not be read just now
        self.absences: dict[str, Absence] = {}
        self.quarantined: frozenset[str] = frozenset()
        self._context = context
        self._taken_down = taken_down
        self._control_plane = control_plane
        self._ssh_nodes = [node.name for node in context.inventory.managed] if uses_ssh else []
        # What each scheduler said when it last answered.
        self._standings: list[Mapping[str, Standing]] = [{} for _ in context.schedulers]

    def read_schedulers(self) -> None:
        errors = []
        for index, scheduler in enumerate(self._context.schedulers):
            try:
                self._standings[index] = scheduler.read()
            except Unreadable as error:
                errors.append(error)
        self._errors = errors
        self.quarantined = frozenset(
            name for name, standing in self._all_standings() if standing.is_quarantined
        )

    def look(
        self, in_turn: Collection[str], claimed: Collection[str], unfinished: Collection[str]
    ) -> None:
        """Ask every node, apart from those that this run has in a turn or has `claimed`.

        The latter have just been looked at, and `unfinished` are those of them that are out.
        """
        asked = [name for name in self._ssh_nodes if name not in in_turn and name not in claimed]
        by_roll_call = self._call_roll(asked, claimed)
        self.read_schedulers()
        nodes = self._context.inventory.nodes
        earlier, self.absences = self.absences, {}
        for name, standing in self._all_standings():
            is_counted = name in nodes and not nodes[name].out_of_service and name not in in_turn
            if is_counted and (absence := self._absence_by_scheduler(standing)):
                self.absences[name] = absence
        for name, absence in by_roll_call.items():
            # A turn that the scheduler knows of explains why a node is silent.
            if absence.cause.is_by_this_tool or name not in self.absences:
                self.absences[name] = absence
        for name in unfinished:
            if not (name in self.absences and self.absences[name].cause.is_by_this_tool):
                has_failed = earlier.get(name) == Absence(Cause.FAILED)
                self.absences[name] = Absence(Cause.FAILED if has_failed else Cause.UNFINISHED)

    def tidy_up(self) -> None:
        """Tell the witnesses which nodes are back, and which have failed."""
        self._call_roll(self._taken_down.nodes_to_tell(), ())

    def outages(self) -> Outages:
        causes = {name: absence.cause for name, absence in self.absences.items()}
        labelled = {name for name, standing in self._all_standings() if standing.is_control_plane}
        abandoned = {name for name in causes if causes[name] in (Cause.UNFINISHED, Cause.FAILED)}
        return Outages(
            by_this_tool=frozenset(name for name in causes if causes[name].is_by_this_tool),
            held=frozenset(name for name in causes if causes[name] is Cause.HELD),
            failed=frozenset(name for name in causes if causes[name] in (Cause.FAILED, Cause.LOST)),
            external=frozenset(name for name in causes if not causes[name].is_by_this_tool),
            left_in_quarantine=self.quarantined & abandoned,
            control_plane=frozenset(labelled.union(self._control_plane)),
        )

    def claim_in_cluster(self, name: str) -> Claim | None:
        """A turn of `cluster apply` on the node, other than this run's own."""
        token = self._context.identity.token
        claims = (standing.claim for standing in self._standings_of(name))
        return next((claim for claim in claims if claim and not claim.is_of(token)), None)

    def is_scheduled(self, name: str) -> bool:
        return any(not standing.why_unknown for standing in self._standings_of(name))

    def lack_of_scheduler(self, subject: Subject) -> str | None:
        """Why a scheduler that the node needs can take no part in its turn."""
        name = subject.status.name
        for error in self._errors:
            is_needed = subject.needs_scheduler if error.nodes is None else name in error.nodes
            if is_needed:
                return str(error)
        for standing in self._standings_of(name):
            if standing.why_unknown and subject.may_be_serving and subject.is_due:
                return standing.why_unknown
        return None

    def is_closed_by_others(self, name: str) -> bool:
        """Whether a scheduler gives it no work, though this run's turn on it is over."""
        return any(not standing.is_available for standing in self._standings_of(name))

    def why_closed(self, name: str) -> str | None:
        return next(filter(None, (each.why_closed for each in self._standings_of(name))), None)

    def drained_at(self, name: str) -> datetime | None:
        return next(filter(None, (each.drained_at for each in self._standings_of(name))), None)

    def obstacle(self, name: str) -> str | None:
        """Why a scheduler wants no turn to begin on the node."""
        obstacles = (standing.obstacle for standing in self._standings_of(name))
        return next(filter(None, obstacles), None)

    def control_plane_down(self) -> set[str]:
        return {
            name
            for name, standing in self._all_standings()
            if standing.is_control_plane and not standing.is_ready
        }

    def _call_roll(self, names: Sequence[str], going_down: Collection[str]) -> dict[str, Absence]:
        nodes = self._context.inventory.nodes
        calls = self._taken_down.calls(names, going_down)
        outcomes = self._context.engine.call({nodes[name]: calls[name] for name in names})
        answers = {
            name: each.reply["roll_call"] for name, each in outcomes.items() if not each.failure
        }
        found = {name: self._absence_by_answer(answer) for name, answer in answers.items()}
        absences = {name: absence for name, absence in found.items() if absence}
        notes = {name: answer["others_down"] or {} for name, answer in answers.items()}
        self._taken_down.learn(notes, in_service=answers.keys() - absences.keys())
        for name, outcome in outcomes.items():
            if outcome.failure:
                absences[name] = self._absence_by_silence(name, outcome.failure.unreachable)
        return absences

    def _absence_by_silence(self, name: str, is_unreachable: bool) -> Absence:
        note = self._taken_down.about(name)
        if not note:
            return Absence(Cause.SILENT if is_unreachable else Cause.UNREADABLE)
        return Absence(Cause.LOST) if note.failed else Absence(Cause.AWAY, note.run)

    def _absence_by_answer(self, answer: Mapping[str, Any]) -> Absence | None:
        lock = parse_lock(answer["lock"]) if answer["lock"] else None
        is_unfinished = bool(answer["turn"] or answer["disrupted"])
        return self._absence_by_us(lock, is_unfinished, bool(answer["turn_failed"]))

    def _absence_by_scheduler(self, standing: Standing) -> Absence | None:
        claim = standing.claim
        if claim and not claim.is_of(self._context.identity.token):
            return self._absence_by_us(claim.lock, True, claim.has_failed)
        if standing.is_with_another_controller:
            return Absence(Cause.WITH_ANOTHER)
        if standing.is_quarantined:
            return Absence(Cause.QUARANTINED)
        return None if standing.is_available else Absence(Cause.UNSCHEDULABLE)

    def _absence_by_us(
        self, lock: Lock | None, is_unfinished: bool, has_failed: bool
    ) -> Absence | None:
        identity = self._context.identity
        if lock and lock.token != identity.token and (lock.working or not identity.has_died(lock)):
            return Absence(Cause.HELD, lock.token)
        if is_unfinished:
            return Absence(Cause.FAILED if has_failed else Cause.UNFINISHED)
        return None

    def _standings_of(self, name: str) -> list[Standing]:
        return [answer[name] for answer in self._standings if name in answer]

    def _all_standings(self) -> list[tuple[str, Standing]]:
        return [pair for answer in self._standings for pair in answer.items()]
