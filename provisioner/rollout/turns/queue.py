"""Give nodes their turns, side by side, as the budget and the state of the fleet allow.

A run first claims the nodes that it wants, and only then asks the whole fleet which nodes are out.
So of two runs that race, the one that asks last sees the claims of both.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import partial

from provisioner.model.finding import Finding
from provisioner.rollout.context import Context
from provisioner.rollout.permission import outside_window
from provisioner.rollout.turns.fleet import Fleet
from provisioner.rollout.turns.halting import TOLD_TO_STOP, Halt, halted
from provisioner.rollout.turns.slots import Candidate, Ending, Outages, Slots
from provisioner.rollout.turns.subject import Claims, Subject
from provisioner.rollout.turns.taken_down import TakenDown
from provisioner.rollout.turns.turn import Turn
from provisioner.rollout.workers import MAX_IN_FLIGHT

# The seconds after which a run tries again, if it may only have collided with another.
_RETRY_SECONDS = (2, 4, 8)
# A rollout that is under way also outlasts another run's brief repair.
_PATIENT_RETRY_SECONDS = (*_RETRY_SECONDS, *[15] * 20)
# Each admission calls the whole inventory, so a large budget is refilled a quarter at a time.
_PORTIONS = 4


class TurnQueue:
    def __init__(
        self,
        context: Context,
        claims: Claims,
        slots: Slots,
        witnesses: Sequence[str],
        control_plane: Collection[str] = (),
        uses_ssh: bool = True,
        max_nodes: int | None = None,
    ) -> None:
        """`witnesses` are for `TakenDown`, and `control_plane` and `uses_ssh` for `Fleet`."""
        self._context = context
        self._claims = claims
        self._slots = slots
        self._taken_down = TakenDown(context, witnesses)
        self._fleet = Fleet(context, self._taken_down, control_plane, uses_ssh)
        self._max_nodes = max_nodes
        self._started = 0
        self._has_stepped_back = False
        self._waiting: dict[str, Subject] = {}
        self._endings: dict[str, Ending] = {}

    def give_turns(self, subjects: Sequence[Subject]) -> None:
        """Returns once no turn is going on and none can start. The nodes left over wait."""
        unfinished_first = sorted(subjects, key=lambda subject: not subject.is_unfinished)
        self._waiting = {subject.status.name: subject for subject in unfinished_first}
        self._fleet.read_schedulers()
        try:
            self._return_to_service([subject for subject in subjects if not subject.is_due])
            self._disrupt()
            # A node that an earlier run left out, and that could work, need not wait for a slot.
            fit = [s for s in self._waiting.values() if s.is_unfinished and not s.unfitness]
            if fit:
                self._return_to_service(fit)
                still_due = [s for s in fit if s.is_due and not s.is_unfinished]
                self._waiting |= {subject.status.name: subject for subject in still_due}
                self._disrupt()
        except BaseException:
            self._context.engine.cancel.set()
            self._context.workers.await_all()
            raise
        self._explain_the_rest()
        self._fleet.tidy_up()

    def _return_to_service(self, subjects: Sequence[Subject]) -> None:
        """Finish earlier runs' turns and change nothing, which is allowed at any time."""
        size = min(self._slots.size, MAX_IN_FLIGHT)
        for first in range(0, len(subjects), size):
            if self._context.winding_down.is_set():
                return
            batch = [s for s in subjects[first : first + size] if not self._lacks_its_scheduler(s)]
            for subject in self._claim(batch):
                self._start(subject, may_disrupt=False)
            while self._slots.running:
                self._await_a_turn()

    def _disrupt(self) -> None:
        most = min(self._slots.size, MAX_IN_FLIGHT)
        while True:
            self._admit()
            if not self._slots.running:
                return
            self._await_a_turn()
            while most - len(self._slots.running) < most // _PORTIONS:
                self._await_a_turn()

    def _admit(self) -> None:
        """Start as many turns as the fleet has room for now."""
        if not self._could_start_any():
            return
        # A run that cannot go on should not claim nodes, since that holds other runs back.
        if not self._started or not self._choose(self._waiting.values(), self._fleet.outages()):
            self._look([])
        self._claim_and_start()
        for seconds in _PATIENT_RETRY_SECONDS if self._started else _RETRY_SECONDS:
            if not self._should_retry():
                return
            self._context.clock.sleep(seconds)
            self._look([])
            self._claim_and_start()

    def _could_start_any(self) -> bool:
        """If a look at the fleet were to find the best that it can."""
        at_best = Outages(left_in_quarantine=self._fleet.quarantined)
        return bool(self._choose(self._waiting.values(), at_best))

    def _claim_and_start(self) -> None:
        """Start those that the last look had room for, if a look after their claim agrees."""
        untried = dict(self._waiting)
        while chosen := self._choose(untried.values(), self._fleet.outages()):
            for subject in chosen:
                del untried[subject.status.name]
            self._claims.prepare(chosen)
            claimed = self._claim(chosen)
            if not claimed:
                continue
            self._look(claimed)
            admitted = self._choose(claimed, self._fleet.outages())
            for subject in admitted:
                self._started += 1
                self._start(subject, may_disrupt=True)
            refused = [subject for subject in claimed if subject not in admitted]
            self._has_stepped_back |= bool(refused)
            self._withdraw(refused)

    def _look(self, claimed: Sequence[Subject]) -> None:
        names = {subject.status.name for subject in claimed}
        unfinished = [subject.status.name for subject in claimed if subject.is_unfinished]
        self._fleet.look(self._slots.running, names, unfinished)
        # A turn that has failed meanwhile counts at once. One that has ended well keeps its slot
        # for now, since the roll call has passed its node over, and another run may have it.
        for name, ending in self._endings.copy().items():
            self._slots.count_failure(name, ending)

    def _should_retry(self) -> bool:
        """Whether to try again although other runs use up the budget.

        Two runs that claim at once may each see the other, and step back. So one that is under way
        tries again, and of two new ones that with the lower token.
        """
        rivals = [each.rival for each in self._fleet.absences.values() if each.rival is not None]
        if not rivals or self._slots.running or not self._could_start_any():
            return False
        if self._started:
            return True
        return self._has_stepped_back and self._context.identity.token < min(rivals)

    def _claim(self, subjects: Sequence[Subject]) -> list[Subject]:
        """Those that are claimed and still need a turn. The others leave the queue."""
        claimed = self._claims.claim([s for s in subjects if not s.status.failure])
        needy = [s for s in claimed if (s.is_due or s.is_unfinished) and not s.is_paused]
        self._withdraw([subject for subject in claimed if subject not in needy])
        for subject in subjects:
            if subject not in needy:
                self._waiting.pop(subject.status.name, None)
        return needy

    def _withdraw(self, subjects: Sequence[Subject]) -> None:
        self._claims.withdraw(subjects)
        for subject in subjects:
            self._taken_down.stays_up(subject.status.name)

    def _choose(self, subjects: Iterable[Subject], outages: Outages) -> list[Subject]:
        if self._context.winding_down.is_set():
            return []
        most = MAX_IN_FLIGHT - len(self._slots.running)
        if self._max_nodes:
            most = min(most, self._max_nodes - self._started)
        unhindered = (s for s in subjects if not self._hindrance(s, outages))
        chosen = self._slots.choose(map(self._candidate, unhindered), outages, most)
        return [self._waiting[candidate.name] for candidate in chosen]

    def _candidate(self, subject: Subject) -> Candidate:
        name = subject.status.name
        serves = subject.may_be_serving or self._fleet.is_scheduled(name)
        is_down = subject.is_unfinished and subject.unfitness is not None
        return Candidate(name, subject.kind, serves, is_down, name in self._fleet.quarantined)

    def _start(self, subject: Subject, may_disrupt: bool) -> None:
        name = subject.status.name
        del self._waiting[name]
        self._slots.start(self._candidate(subject))
        self._taken_down.goes_down(name)
        other_turn = self._fleet.claims_in_cluster().get(name) if subject.is_on_the_node else None
        turn = Turn(self._context, subject, may_disrupt, other_turn)
        self._context.workers.start(name, partial(self._take, name, turn))

    def _take(self, name: str, turn: Turn) -> None:
        self._endings[name] = turn.take()

    def _await_a_turn(self) -> None:
        for name in self._context.workers.await_any():
            ending = self._endings.pop(name)
            self._slots.finish(name, ending)
            if ending == "failed":
                self._taken_down.has_failed(name)
            if name not in self._slots.left_out:
                self._taken_down.is_back(name)
                self._fleet.absences.pop(name, None)

    def _lacks_its_scheduler(self, subject: Subject) -> bool:
        return self._fleet.lack_of_scheduler(subject) is not None

    def _hindrance(self, subject: Subject, outages: Outages) -> Finding | None:
        """Why the node gets no turn now, even if a slot is free."""
        name = subject.status.name
        if lack := self._fleet.lack_of_scheduler(subject):
            summary = f"it cannot be drained, or returned to its cluster: {lack}"
            return Finding("rollout.drain", summary, waits=True)
        if obstacle := self._schedulers_obstacle(name):
            return obstacle
        if name in outages.control_plane:
            others_down = ", ".join(sorted(self._fleet.control_plane_down() - {name}))
            if others_down:
                return halted(f"it is a control-plane node, and {others_down} is not Ready")
        return outside_window(self._context.inventory.rollout.window, self._context.clock)

    def _schedulers_obstacle(self, name: str) -> Finding | None:
        obstacle = self._fleet.obstacle(name)
        if not obstacle:
            return None
        summary = f"{obstacle}, so it was left alone: apply again once that is over"
        return Finding("rollout.drain", summary, waits=True)

    def _explain_the_rest(self) -> None:
        if not self._waiting:
            return
        # An obstacle that has gone by now is still why its node got no turn.
        obstacles = {name: self._schedulers_obstacle(name) for name in self._waiting}
        self._fleet.read_schedulers()
        outages, halt = self._fleet.outages(), Halt(self._slots, self._fleet)
        for name, subject in self._waiting.items():
            reason = self._hindrance(subject, outages) or obstacles[name] or self._end_of_run()
            subject.status.leave_waiting(reason or halt.reason_for(subject))

    def _end_of_run(self) -> Finding | None:
        if self._context.winding_down.is_set():
            return TOLD_TO_STOP
        if self._started == self._max_nodes:
            return halted(f"this run has reached drift.max_nodes ({self._max_nodes})")
        return None
