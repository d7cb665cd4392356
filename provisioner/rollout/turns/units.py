"""Which nodes must take a turn together, and what keeps such a unit from it."""

from collections.abc import Callable, Collection, Iterable, Mapping

from provisioner.inventory.names import compress
from provisioner.inventory.topology import Unit
from provisioner.model.finding import Finding
from provisioner.rollout.turns.slots import Slots
from provisioner.rollout.turns.subject import Subject


def held_back(summary: str) -> Finding:
    return Finding("rollout.unit", summary, waits=True)


class Units:
    def __init__(
        self,
        slots: Slots,
        subjects: Mapping[str, Subject],
        selected: Collection[str],
        is_serving: Callable[[Subject], bool],
    ) -> None:
        """`selected` are the names of the run's nodes. Those that have answered are `subjects`."""
        self._slots = slots
        self._subjects = subjects
        self._selected = selected
        units = slots.topology.units
        binding = {
            unit for unit in set(units.values()) if not self._may_catch_up_alone(unit, is_serving)
        }
        self._units = {name: unit for name, unit in units.items() if unit in binding}

    def _may_catch_up_alone(self, unit: Unit, is_serving: Callable[[Subject], bool]) -> bool:
        """Whether all of its work is on nodes that serve nobody, such as a tray that was replaced.

        They split nothing by catching up, so the others need not be drained for them.
        """
        members = self._known(unit)
        if len(members) < len(unit.members):
            return False
        behind = [each for each in members if each.is_unfinished or each.has_disruptive_work]
        are_out = all(each.is_unfinished or not is_serving(each) for each in behind)
        return 0 < len(behind) < len(members) and are_out

    def of(self, subject: Subject) -> Unit | None:
        return self._units.get(subject.status.name)

    def members(self, subject: Subject) -> list[Subject]:
        """The node alone, or its unit as far as that has answered."""
        unit = self.of(subject)
        return self._known(unit) if unit else [subject]

    def teams(self, subjects: Iterable[Subject]) -> list[list[Subject]]:
        """The members of each one's turn, in the order of the first."""
        first = {self.of(subject) or subject.status.name: subject for subject in subjects}
        return [self.members(subject) for subject in first.values()]

    def obstacle_to_turn(self, subject: Subject, control_plane: Collection[str]) -> Finding | None:
        unit = self.of(subject)
        if not unit:
            return None
        if reason := self._why_incomplete(unit) or self._why_too_large(unit, control_plane):
            return held_back(reason)
        for member in self._known(unit):
            if obstacle := member.obstacle_to_change(assumes_idle=True):
                return self.because_of(member, obstacle, subject)
        return None

    def obstacle_to_return(self, subject: Subject) -> Finding | None:
        """Why a node that an earlier run left out may not go back as it is."""
        unit = self.of(subject)
        if not unit:
            return None
        members = self._known(unit)
        if len(members) == len(unit.members) and not any(each.is_disrupted for each in members):
            return None
        if reason := self._why_incomplete(unit):
            return held_back(reason)
        behind = [each.status.name for each in members if each.has_disruptive_work]
        if not behind:
            return None
        return held_back(f"{unit.title} returns as one, and {compress(behind)} is not changed yet")

    def because_of(self, member: Subject, obstacle: Finding, subject: Subject) -> Finding:
        """How `subject` is told of an obstacle that `member` of its unit has."""
        unit = self.of(subject)
        if not unit or (member is subject and obstacle.waits and not obstacle.blocks):
            return obstacle
        name = member.status.name
        return held_back(f"{unit.title} takes one turn, and waits for {name}: {obstacle.headline}")

    def _known(self, unit: Unit) -> list[Subject]:
        return [self._subjects[name] for name in unit.members if name in self._subjects]

    def _why_incomplete(self, unit: Unit) -> str | None:
        if left_out := [name for name in unit.members if name not in self._selected]:
            return (
                f"--limit would split {unit.title}, which takes one turn: add {compress(left_out)}"
            )
        failed = [
            name
            for name in unit.members
            if name not in self._subjects or self._subjects[name].status.failure
        ]
        if not failed:
            return None
        return (
            f"{unit.title} takes one turn, and {compress(failed)} has failed or does not answer. "
            "Apply again once that is mended, or has been set `out_of_service` in the inventory"
        )

    def _why_too_large(self, unit: Unit, control_plane: Collection[str]) -> str | None:
        of_control_plane = [name for name in unit.members if name in control_plane]
        if len(of_control_plane) > 1:
            return (
                f"{unit.title} takes one turn, but {compress(of_control_plane)} run the control "
                "plane and must go one at a time: give them different labels"
            )
        most = self._slots.max_nodes
        if most and len(unit.members) > most:
            return (
                f"{unit.title} takes one turn with all of its {len(unit.members)} nodes, but "
                f"drift.max_nodes is {most}: run `provisioner apply`"
            )
        return self._slots.topology.why_too_large(unit, self._slots.size)
