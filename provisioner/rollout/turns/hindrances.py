"""Why a node gets no turn, apart from the budget's arithmetic."""

from collections.abc import Mapping, Sequence

from provisioner.model.finding import Finding
from provisioner.rollout.context import Context
from provisioner.rollout.permission import outside_window
from provisioner.rollout.turns.fleet import Fleet
from provisioner.rollout.turns.halting import TOLD_TO_STOP, Halt, halted
from provisioner.rollout.turns.slots import Outages, Slots
from provisioner.rollout.turns.soak import Soaks
from provisioner.rollout.turns.subject import Subject
from provisioner.rollout.turns.units import Units


class Hindrances:
    def __init__(
        self, context: Context, slots: Slots, fleet: Fleet, units: Units, soaks: Soaks
    ) -> None:
        self._context = context
        self._slots = slots
        self._fleet = fleet
        self._units = units
        self._soaks = soaks

    def obstacle_to_turn(self, subject: Subject, outages: Outages) -> Finding | None:
        """Why the node gets no turn now, even if a slot is free."""
        if obstacle := self._units.obstacle_to_turn(subject, outages.control_plane):
            return obstacle
        if hindrance := self._of_one(subject, outages):
            return hindrance
        for member in self._units.members(subject):
            if member is not subject and (hindrance := self._of_one(member, outages)):
                return self._units.because_of(member, hindrance, subject)
        return None

    def obstacle_to_return(self, team: Sequence[Subject]) -> Finding | None:
        """Why these nodes, which an earlier run left out together, may not go back as they are."""
        unreadable = next(filter(None, map(self._unreadable_scheduler, team)), None)
        return unreadable or self._units.obstacle_to_return(team[0])

    def explain(self, waiting: Mapping[str, Subject], started: int) -> None:
        """At the end of a run that has `started` so many turns, give each node its reason."""
        if not waiting:
            return
        # An obstacle that has gone by now is still why its node got no turn.
        obstacles = {name: self._schedulers_obstacle(name) for name in waiting}
        self._fleet.read_schedulers()
        outages, halt = self._fleet.outages(), Halt(self._slots, self._fleet)
        reasons = {}
        for name, subject in waiting.items():
            team = self._units.members(subject)
            reasons[name] = (
                self.obstacle_to_turn(subject, outages)
                or obstacles[name]
                or self._end_of_run(started + len(team))
                or halt.reason_for(team, self._soaks.time_left(subject.kind))
            )
        for name, reason in reasons.items():
            waiting[name].status.leave_waiting(reason)

    def _of_one(self, subject: Subject, outages: Outages) -> Finding | None:
        name = subject.status.name
        if obstacle := self._unreadable_scheduler(subject) or self._schedulers_obstacle(name):
            return obstacle
        if name in outages.control_plane:
            others_down = ", ".join(sorted(self._fleet.control_plane_down() - {name}))
            if others_down:
                return halted(f"it is a control-plane node, and {others_down} is not Ready")
        window = self._context.inventory.rollout_of(subject.status.node).window
        return outside_window(window, self._context.clock)

    def _unreadable_scheduler(self, subject: Subject) -> Finding | None:
        lack = self._fleet.lack_of_scheduler(subject)
        if not lack:
            return None
        summary = f"it cannot be drained, or returned to its cluster: {lack}"
        return Finding("rollout.drain", summary, waits=True)

    def _schedulers_obstacle(self, name: str) -> Finding | None:
        obstacle = self._fleet.obstacle(name)
        if not obstacle:
            return None
        summary = f"{obstacle}, so it was left alone: apply again once that is over"
        return Finding("rollout.drain", summary, waits=True)

    def _end_of_run(self, would_be_started: int) -> Finding | None:
        if self._context.winding_down.is_set():
            return TOLD_TO_STOP
        most = self._slots.max_nodes
        if most and would_be_started > most:
            return halted(f"this run has reached drift.max_nodes ({most})")
        return None
