"""Give nodes their turns, side by side, as the budget and the state of the fleet allow.

A run first claims the nodes that it wants, and only then asks the whole fleet which nodes are out.
So of two runs that race, the one that asks last sees the claims of both.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import partial

from provisioner.rollout.context import Context
from provisioner.rollout.preview.tally import Tallies
from provisioner.rollout.turns.fleet import Fleet
from provisioner.rollout.turns.hindrances import Hindrances
from provisioner.rollout.turns.idle_first import IdleFirst
from provisioner.rollout.turns.slots import Candidate, Ending, Outages, Slots
from provisioner.rollout.turns.soak import Soaks
from provisioner.rollout.turns.subject import Claims, Subject
from provisioner.rollout.turns.taken_down import TakenDown
from provisioner.rollout.turns.team import Team
from provisioner.rollout.turns.turn import Turn
from provisioner.rollout.turns.units import Units, held_back

# The seconds after which a run tries again, if it may only have collided with another.
_RETRY_SECONDS = (2, 4, 8)
# A rollout that is under way also outlasts another run's brief repair.
_PATIENT_RETRY_SECONDS = (*_RETRY_SECONDS, *[15] * 20)
# Each admission calls the whole inventory, so a large budget is refilled a quarter at a time.
_PORTIONS = 4
# A low guess at what a roll call takes, with many nodes called at once.
_ROLL_CALL_SECONDS_FOR_A_NODE = 0.03
# A free slot waits for the rest of its portion at most this many times as long as a roll call.
_ROLL_CALLS_OF_PATIENCE = 20
# A turn may wait for weeks. So a slot that is free is offered after this long in any case.
_OFFER_AGAIN_SECONDS = 600


class TurnQueue:
    def __init__(
        self,
        context: Context,
        claims: Claims,
        slots: Slots,
        witnesses: Sequence[str],
        control_plane: Collection[str] = (),
        uses_ssh: bool = True,
    ) -> None:
        """`witnesses` are for `TakenDown`, and `control_plane` and `uses_ssh` for `Fleet`."""
        self._context = context
        self._claims = claims
        self._slots = slots
        self._taken_down = TakenDown(context, witnesses)
        self._fleet = Fleet(context, self._taken_down, control_plane, uses_ssh)
        self._idle_first = IdleFirst(context.schedulers, context.clock)
        self._soaks = Soaks(context, slots.canaries, self._fleet)
        self._started = 0
        self._has_stepped_back = False
        self._waiting: dict[str, Subject] = {}
        self._in_turn: dict[str, tuple[Subject, Team]] = {}
        self._endings: dict[str, Ending] = {}

    def give_turns(
        self, subjects: Sequence[Subject], bystanders: Sequence[Subject], selected: Collection[str]
    ) -> None:
        """Returns once no turn is going on and none can start. The nodes left over wait.

        `bystanders` want no turn, but may share one or have been an earlier run's canary.
        `selected` names all of the run's nodes.
        """
        self._waiting = {subject.status.name: subject for subject in subjects}
        self._fleet.read_schedulers()
        everyone = {subject.status.name: subject for subject in (*subjects, *bystanders)}
        self._units = Units(self._slots, everyone, selected, partial(is_serving, fleet=self._fleet))
        self._tallies = Tallies(self._context, self._slots, everyone.values())
        self._hindrances = Hindrances(
            self._context, self._slots, self._fleet, self._units, self._soaks
        )
        try:
            teams = self._units.teams(subjects)
            self._return_to_service([t for t in teams if not any(each.is_due for each in t)])
            not_due = [subject for subject in everyone.values() if not subject.is_due]
            self._soaks.take_over(list(self._waiting.values()), not_due, self._units)
            self._disrupt()
            self._return_those_that_could_work()
        except BaseException:
            self._context.engine.cancel.set()
            self._context.workers.await_all()
            raise
        self._soaks.stop_showing()
        self._hindrances.explain(self._waiting, self._started)
        self._fleet.tidy_up()

    def _return_those_that_could_work(self) -> None:
        """A node that an earlier run left out need not wait for a slot, if it is fit as it is."""
        unfinished = [subject for subject in self._waiting.values() if subject.is_unfinished]
        teams = self._units.teams(unfinished)
        fit = [t for t in teams if not any(each.is_unfinished and each.unfitness for each in t)]
        if not fit:
            return
        self._return_to_service(fit)
        still_due = [
            each for team in fit for each in team if each.is_due and not each.is_unfinished
        ]
        self._waiting |= {subject.status.name: subject for subject in still_due}
        self._disrupt()

    def _return_to_service(self, teams: Sequence[list[Subject]]) -> None:
        """Finish earlier runs' turns and change nothing, which is allowed at any time."""
        size = self._slots.at_once
        left = [[each for each in team if each.is_unfinished] for team in teams]
        left = [team for team in left if team and not self._hindrances.obstacle_to_return(team)]
        while left and not self._context.winding_down.is_set():
            batch = [left.pop(0)]
            while left and sum(map(len, batch)) + len(left[0]) <= size:
                batch.append(left.pop(0))
            for team in self._claim(batch):
                self._start(team, may_disrupt=False)
            self._show_tally()
            while self._slots.running:
                self._show_endings(self._await_a_turn(None))

    def _disrupt(self) -> None:
        while True:
            self._soaks.watch()
            if self._started:
                # The roll call that admits more nodes can take minutes in a large fleet.
                self._show_tally()
            self._admit()
            self._show_tally()
            if not (self._slots.running or self._is_soak_awaited()):
                return
            self._await_room()

    def _await_room(self) -> None:
        """Until enough turns have ended, or a soak has, or it is time to offer the slots again."""
        clock = self._context.clock
        proved_at_first = len(self._slots.canaries.proved)
        deadline = clock.monotonic() + _OFFER_AGAIN_SECONDS
        count_ended = 0
        left: float = _OFFER_AGAIN_SECONDS
        while left > 0:
            seconds = min(left, self._soaks.seconds_to_next_look())
            ended: list[str] = []
            if self._slots.running:
                ended = self._await_a_turn(seconds)
                count_ended += len(ended)
            elif self._context.winding_down.is_set():
                return
            else:
                clock.sleep(min(seconds, 1))
            if self._soaks.watch():
                return
            if ended:
                has_proved_a_kind = len(self._slots.canaries.proved) > proved_at_first
                if has_proved_a_kind and self._is_a_portion_free():
                    return
                refill = clock.monotonic() + self._seconds_to_await_more(count_ended)
                deadline = min(deadline, refill)
            left = deadline - clock.monotonic()
            if left > 0:
                self._show_endings(ended)

    def _is_a_portion_free(self) -> bool:
        slots = self._slots
        return slots.at_once - len(slots.running) >= slots.at_once // _PORTIONS

    def _seconds_to_await_more(self, count_ended: int) -> float:
        """How long to wait for more turns to end, so that their successors share a roll call."""
        roll_call_seconds = _ROLL_CALL_SECONDS_FOR_A_NODE * len(self._context.inventory.nodes)
        if not self._is_a_portion_free():
            return _ROLL_CALLS_OF_PATIENCE * roll_call_seconds
        # Racks or outages can keep a portion free, and then each ending would call the roll.
        at_work = sum(not team.waiting_for_jobs for _, team in self._in_turn.values())
        has_a_portion_ended = count_ended >= (count_ended + at_work) // _PORTIONS
        return 0 if has_a_portion_ended else roll_call_seconds

    def _is_soak_awaited(self) -> bool:
        """Whether some node could have its turn, if only the canaries came through their soak."""
        if not self._slots.canaries.soaking:
            return False
        outages = self._fleet.outages()
        return bool(self._choose(self._waiting_teams(), outages, after_soaks=True))

    def _admit(self) -> None:
        """Start as many turns as the fleet has room for now."""
        self._slots.waiting_for_jobs = {
            name for name, (_, team) in self._in_turn.items() if team.waiting_for_jobs
        }
        if not self._could_start_any():
            return
        # A run that cannot go on should not claim nodes, since that holds other runs back.
        if not self._started or not self._choose(self._waiting_teams(), self._fleet.outages()):
            self._look([])
        self._claim_and_start()
        for seconds in _PATIENT_RETRY_SECONDS if self._started else _RETRY_SECONDS:
            if not self._should_retry():
                return
            self._context.clock.sleep(seconds)
            self._look([])
            self._claim_and_start()

    def _waiting_teams(self) -> list[list[Subject]]:
        return self._units.teams(self._waiting.values())

    def _could_start_any(self) -> bool:
        """If a look at the fleet were to find the best that it can."""
        at_best = Outages(left_in_quarantine=self._fleet.quarantined)
        return bool(self._choose(self._waiting_teams(), at_best))

    def _claim_and_start(self) -> None:
        """Start those that the last look had room for, if a look after their claim agrees."""
        untried = self._idle_first.sorted(self._waiting_teams())
        while chosen := self._choose(untried, self._fleet.outages()):
            untried = _without(untried, chosen)
            self._claims.prepare(_members(chosen))
            claimed = self._claim(chosen)
            if not claimed:
                continue
            self._look(_members(claimed))
            admitted = self._choose(claimed, self._fleet.outages())
            for team in admitted:
                self._started += len(team)
                self._start(team, may_disrupt=True)
            refused = _without(claimed, admitted)
            self._has_stepped_back |= bool(refused)
            self._withdraw(_members(refused))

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

    def _claim(self, teams: Sequence[list[Subject]]) -> list[list[Subject]]:
        """Those that are claimed whole and still need a turn. The others leave the queue."""
        sound = [team for team in teams if not any(each.status.failure for each in team)]
        claimed = self._claims.claim(_members(sound))
        held = set(claimed)
        kept = []
        for team in teams:
            missed = [each for each in team if each not in held or each.is_paused]
            needy = [each for each in team if each.is_due or each.is_unfinished]
            if needy and not missed:
                kept.append(team)
                continue
            for subject in team:
                self._waiting.pop(subject.status.name, None)
            if missed and (unit := self._units.of(team[0])):
                name = missed[0].status.name
                reason = held_back(f"{unit.title} takes one turn, and {name} could not be claimed")
                for subject in needy:
                    if not subject.status.is_stopped:
                        subject.status.leave_waiting(reason)
        members = set(_members(kept))
        self._withdraw([subject for subject in claimed if subject not in members])
        return kept

    def _withdraw(self, subjects: Sequence[Subject]) -> None:
        self._claims.withdraw(subjects)
        for subject in subjects:
            self._taken_down.stays_up(subject.status.name)

    def _choose(
        self, teams: Iterable[list[Subject]], outages: Outages, after_soaks: bool = False
    ) -> list[list[Subject]]:
        if self._context.winding_down.is_set():
            return []
        offered: dict[str, list[Subject]] = {}

        def candidates() -> Iterable[list[Candidate]]:
            for team in teams:
                if not self._hindrances.obstacle_to_turn(team[0], outages):
                    offered[team[0].status.name] = team
                    yield candidates_of(team, self._fleet)

        most = self._slots.at_once - len(self._slots.running)
        chosen = self._slots.choose(candidates(), outages, most, self._started, after_soaks)
        return [offered[team[0].name] for team in chosen]

    def _show_tally(self) -> None:
        if self._context.show_tally:
            teams = ((team, candidates_of(team, self._fleet)) for team in self._waiting_teams())
            tally = self._tallies.now(teams, self._hindrances, self._fleet.outages())
            self._context.show_tally(tally)

    def _show_endings(self, names: Sequence[str]) -> None:
        if not (names and self._context.show_tally):
            return
        tally = self._tallies.after_endings(names)
        if tally.seconds_left is not None and tally.seconds_left <= 0:
            self._show_tally()  # the estimate has run out, and these turns make for a better one
        else:
            self._context.show_tally(tally)

    def _start(self, members: Sequence[Subject], may_disrupt: bool) -> None:
        unit = self._units.of(members[0])
        team = Team(members, unit, self._slots.canaries, self._context.workers)
        for subject, candidate in zip(members, candidates_of(members, self._fleet), strict=True):
            name = subject.status.name
            self._waiting.pop(name, None)
            self._in_turn[name] = subject, team
            self._slots.start(candidate)
            self._tallies.begin(name)
            self._taken_down.goes_down(name)
            other_turn = self._fleet.claim_in_cluster(name) if subject.is_on_the_node else None
            turn = Turn(self._context, subject, team, may_disrupt, other_turn)
            self._context.workers.start(name, partial(self._take, name, turn))

    def _take(self, name: str, turn: Turn) -> None:
        self._endings[name] = turn.take()

    def _await_a_turn(self, seconds: float | None) -> list[str]:
        """Returns the nodes whose turns have ended in that time."""
        ended = self._context.workers.await_any(seconds)
        for name in ended:
            ending = self._endings.pop(name)
            subject, team = self._in_turn.pop(name)
            kind = self._slots.running[name].kind
            self._slots.finish(name, ending)
            self._tallies.end(subject, kind, ending)
            if ending == "back":
                self._soaks.begin(subject, kind)
            if all(other is not team for _, other in self._in_turn.values()):
                self._slots.canaries.has_ended(team)
            if ending == "failed":
                self._taken_down.has_failed(name)
            if name not in self._slots.left_out:
                self._taken_down.is_back(name)
                self._fleet.absences.pop(name, None)
        self._context.workers.notify()
        return ended


def candidates_of(team: Sequence[Subject], fleet: Fleet) -> list[Candidate]:
    """A node that cannot work keeps its whole unit out."""
    is_down = any(each.is_unfinished and each.unfitness is not None for each in team)
    return [
        Candidate(
            each.status.name,
            each.kind,
            serves=each.may_be_serving or fleet.is_scheduled(each.status.name),
            is_down=is_down and each.is_unfinished,
            is_quarantined=each.status.name in fleet.quarantined,
        )
        for each in team
    ]


def is_serving(subject: Subject, fleet: Fleet) -> bool:
    return subject.may_be_serving and subject.status.name not in fleet.quarantined


def _without(
    teams: Sequence[list[Subject]], others: Sequence[list[Subject]]
) -> list[list[Subject]]:
    unwanted = set(_members(others))
    return [team for team in teams if team[0] not in unwanted]


def _members(teams: Iterable[list[Subject]]) -> list[Subject]:
    return [subject for team in teams for subject in team]
