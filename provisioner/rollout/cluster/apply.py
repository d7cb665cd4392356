"""`cluster apply`: each pass makes the changes of one phase, and then reads the cluster again."""

from collections import defaultdict
from collections.abc import Collection

from provisioner.cluster.checks import driver_upgrades
from provisioner.cluster.desired import drivers, values
from provisioner.cluster.steps import Effect, Phase, View, poll
from provisioner.engine.events import Failure
from provisioner.inventory.topology import Unit
from provisioner.model.finding import Finding, Trait
from provisioner.model.values import seconds
from provisioner.plan.plan import Change
from provisioner.rollout import passes
from provisioner.rollout.cluster import budget
from provisioner.rollout.cluster.run import ClusterRun
from provisioner.rollout.cluster.subject import ClusterClaims, ClusterSubject
from provisioner.rollout.cluster.survey import step_of
from provisioner.rollout.passes import Due
from provisioner.rollout.permission import outside_window
from provisioner.rollout.preview.windows import never_open_together
from provisioner.rollout.turns.halting import JUST_MISSED, TOLD_TO_STOP
from provisioner.rollout.turns.queue import TurnQueue
from provisioner.rollout.turns.slots import Slots
from provisioner.status import Status

# Each NVIDIADriver may need two more, since they are changed one at a time.
MAX_PASSES = 16
# How long the Operator has to show a first pod.
START_SECONDS = 5
_BEHIND = Finding("rollout.permission", "it waits for an earlier change to the cluster", waits=True)


def apply(run: ClusterRun) -> None:
    """Converge a cluster that has been looked at. The results are left in the survey's statuses."""
    work, survey = ClusterWork(run), run.survey
    most = MAX_PASSES + 2 * len(drivers.pools(survey.inventory))
    for status in passes.converge(work, most):
        status.fail(Failure("converge", f"changes are still due after {most} passes"))
    if work.unfinished_nodes() and not survey.cluster.failure:
        work.give_turns((), None)
        survey.look()
    survey.record_what_is_ours()
    passes.explain_unfinished(survey.statuses, work.why_unfinished)


def _disruptive_phases(status: Status) -> set[Phase]:
    return {step_of(change).phase for change in status.plan.changes if change.disruption}


class ClusterWork:
    def __init__(self, run: ClusterRun) -> None:
        self.run = run
        self.survey = run.survey
        self.clock = run.context.clock
        self.show = run.context.show
        inventory = run.context.inventory
        size = values.budget(inventory)
        self._slots = Slots(
            size,
            inventory.rollout.max_failures,
            run.permission.ignore_outages,
            inventory.topology([node for node in inventory.serving if not node.out_of_service]),
            needs_soak=bool(inventory.rollout.soak),
            at_once=run.context.turns_at_once,
        )
        self._by_node_name = {node.node_name: node for node in inventory.serving}
        self._last_room: budget.RoomForTurns | None = None

    def due(self) -> Due:
        """The permitted changes of the earliest phase that has any."""
        if self.survey.cluster.failure or self.run.context.winding_down.is_set():
            return {}
        for phase in Phase:
            due: dict[Status, list[Change]] = {}
            holds_up_later_phases = False
            for status, change in self._planned(phase):
                if not status.is_stopped and not self._obstacle(status, change):
                    due.setdefault(status, []).append(change)
                elif step_of(change).gate:
                    holds_up_later_phases = True
            if due or holds_up_later_phases:
                return due
        return {}

    def make_pass(self, due: Due) -> None:
        cluster = self.survey.cluster
        [phase] = {step_of(change).phase for changes in due.values() for change in changes}
        self.run.node_locks.hold_back([status for status in due if status is not cluster])
        wanting_turns = set()
        for status, changes in due.items():
            for change in () if status.wait_reason else changes:
                if change.disruption and status is not cluster:
                    wanting_turns.add(status)
                elif not cluster.failure:
                    self.run.perform(status, change)
                    if step_of(change).effect.upgraded:
                        break  # The next must wait until the Operator has rolled this one out.
        if wanting_turns and not cluster.failure:
            self.give_turns(wanting_turns, phase)
        self.survey.look()
        self.survey.record_what_is_ours()
        if phase >= Phase.LABELS:
            self._wait_for_operator()

    def unfinished_nodes(self) -> list[Status]:
        """Those that an earlier run has left out of service, and that this one has not tried."""
        return [
            status
            for status in self.survey.nodes
            if status.is_unfinished and not status.is_stopped
            if status.name not in self._slots.left_out
        ]

    def give_turns(self, wanting: Collection[Status], phase: Phase | None) -> None:
        run, nodes = self.run, self.survey.nodes
        self._wait_for_nodes_on_their_way_back()
        self._slots.size = self._room.size
        self._slots.also_out = self._room.names_without_driver
        self._slots.failed.update(status.name for status in nodes if status.failure)
        self._slots.canaries.begin_another_change()
        other_phases = self._units_with_other_work(phase)
        queue = {*wanting, *self.unfinished_nodes()}
        if phase is not None:
            queue = {status for status in queue if status.name not in other_phases}

        def subject_of(status: Status, obstacle: Finding | None) -> ClusterSubject:
            if status.name not in other_phases:
                return ClusterSubject(run, status, phase, obstacle)
            # It may not have that work now, which keeps a half-changed unit out of service.
            other = other_phases[status.name]
            obstacle = self._obstacle_in_phase(status, other)
            if not obstacle and _disruptive_phases(status):
                obstacle = _BEHIND
            return ClusterSubject(run, status, other, obstacle)

        subjects = [subject_of(s, None) for s in nodes if s in queue and not s.is_stopped]
        bystanders = [
            subject_of(status, self._obstacle_in_phase(status, phase))
            for status in nodes
            if status.name in self._slots.topology.units and status.is_assessed
            if status not in queue or status.is_stopped
        ]
        claims = ClusterClaims(run, [*subjects, *bystanders])
        turns = TurnQueue(
            run.context, claims, self._slots, witnesses=(), uses_ssh=run.node_locks.uses_ssh
        )
        try:
            turns.give_turns(subjects, bystanders, selected={status.name for status in nodes})
        except BaseException:
            run.context.engine.reap()
            run.context.engine.cancel.clear()
            for name in self._slots.running:
                interrupted = next(status for status in nodes if status.name == name)
                interrupted.fail(Failure("apply", "interrupted: run `cluster apply` again"))
            claims.withdraw_all()
            raise

    def _units_with_other_work(self, phase: Phase | None) -> dict[str, Phase]:
        """The members of units with work only in other phases, each with the first of those."""
        phases: dict[Unit, set[Phase]] = defaultdict(set)
        for status in self.survey.nodes:
            if unit := self._slots.topology.units.get(status.name):
                phases[unit] |= _disruptive_phases(status)
        return {
            name: min(own)
            for unit, own in phases.items()
            if own and phase not in own
            for name in unit.members
        }

    def why_unfinished(self, status: Status) -> Finding:
        if self.run.context.winding_down.is_set():
            return TOLD_TO_STOP
        obstacles = (self._obstacle(status, change) for change in status.plan.changes)
        return next(filter(None, obstacles), _BEHIND)

    @property
    def _view(self) -> View:
        assert self.survey.view, "a cluster that has a plan has been read"
        return self.survey.view

    @property
    def _room(self) -> budget.RoomForTurns:
        """It is worked out once for each look at the cluster."""
        if not self._last_room or self._last_room.view is not self._view:
            self._last_room = budget.RoomForTurns(self._view, self.run.permission)
        return self._last_room

    def _planned(self, phase: Phase) -> list[tuple[Status, Change]]:
        return [
            (status, change)
            for status in self.survey.statuses
            for change in status.plan.changes
            if step_of(change).phase == phase
        ]

    def _obstacle_in_phase(self, status: Status, phase: Phase | None) -> Finding | None:
        changes = [c for c in status.plan.changes if c.disruption and step_of(c).phase == phase]
        obstacles = (self._obstacle(status, change) for change in changes)
        return status.wait_reason or next(filter(None, obstacles), None)

    def _closed_window(self, status: Status, effect: Effect) -> Finding | None:
        """A change to the cluster as a whole needs the window of every node that it disrupts."""
        inventory = self.survey.inventory
        nodes = [status.node]
        if status is self.survey.cluster:
            names = {*effect.upgraded, *effect.lose_driver, *effect.must_be_idle}
            nodes = [self._by_node_name[name] for name in sorted(names & self._by_node_name.keys())]
        windows = [inventory.rollout_of(node).window for node in nodes] or [
            inventory.rollout.window
        ]
        windows = list(dict.fromkeys(windows))
        closed = next(filter(None, (outside_window(each, self.clock) for each in windows)), None)
        if not closed:
            return None
        return never_open_together(windows, self.clock.now()) or closed

    def _obstacle(self, status: Status, change: Change) -> Finding | None:
        if status.shows(Trait.LOCKED):
            return JUST_MISSED
        step = step_of(change)
        if not change.disruption:
            return step.obstacle
        obstacle = self.run.lacks_permission(status, change) or step.obstacle
        obstacle = obstacle or self._closed_window(status, step.effect)
        if obstacle:
            return obstacle
        if status is self.survey.cluster:
            obstacle = budget.obstacle(self._view, step.effect, self.run.permission)
            return obstacle or budget.beyond_bounds(self._view, step.effect, self._slots.topology)
        obstacle = self._room.obstacle(status.node, self._slots.topology)
        # A hook may move the pods away. Without one, a busy Node is not even cordoned.
        if obstacle or status.node.has_before_hook:
            return obstacle
        return self.run.busy_gpus(self._view, status)

    def _wait_for_nodes_on_their_way_back(self) -> None:
        """An interrupted turn may have left a driver starting, which is no failure yet."""

        def have_settled() -> bool:
            self.survey.look()
            starting = [s for s in self.unfinished_nodes() if s.shows(Trait.TRANSIENT)]
            is_over = self.survey.cluster.failure or self.run.context.winding_down.is_set()
            return bool(is_over) or all(status.plan.changes for status in starting)

        if self.unfinished_nodes():
            poll(have_settled, seconds(self.survey.tools.cluster.timeout), self.clock)

    def _wait_for_operator(self) -> None:
        """Give the Operator time, unless there is no sign of one. Progress earns it more."""
        start = self.clock.monotonic()
        fewest = len(driver_upgrades.unfinished(self._view))
        self.show("cluster", "wait for the Operator")
        while self._is_worth_waiting():
            patience = seconds(self.survey.tools.cluster.timeout)
            if not self._view.live.operands:
                patience = min(patience, START_SECONDS)
            if (left := len(driver_upgrades.unfinished(self._view))) < fewest:
                start, fewest = self.clock.monotonic(), left
            waited = self.clock.monotonic() - start
            if waited > patience:
                break
            self.clock.sleep(min(1 + waited / 20, 10))
            self.survey.look()
        self.show("cluster", None)

    def _is_worth_waiting(self) -> bool:
        statuses = self.survey.statuses
        if self.run.context.winding_down.is_set() or any(status.failure for status in statuses):
            return False
        if driver_upgrades.needs_a_person(self._view):
            return False
        # What is still missing may be just what the next changes bring.
        due = [change for changes in self.due().values() for change in changes]
        if any(step_of(change).phase <= Phase.MOVES for change in due):
            return False
        obstacles = [step_of(change).obstacle for s in statuses for change in s.plan.changes]
        if any(obstacle and obstacle.has(Trait.TRANSIENT) for obstacle in obstacles):
            return True
        return any(status.shows(Trait.TRANSIENT) for status in statuses)
