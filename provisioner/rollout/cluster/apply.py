"""`cluster apply`: each pass makes the changes of one phase, and then reads the cluster again."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from provisioner.clock import Clock
from provisioner.cluster.client.errors import ClusterError
from provisioner.cluster.client.fields import is_available, name_of
from provisioner.cluster.steps import Phase, View
from provisioner.engine.events import Failure
from provisioner.model.finding import Finding, Trait
from provisioner.model.secrets import SecretError
from provisioner.model.values import seconds
from provisioner.plan.plan import Change
from provisioner.rollout import passes
from provisioner.rollout.cluster.survey import ClusterSurvey, step_of
from provisioner.rollout.passes import Due, ShowActivity
from provisioner.rollout.permission import Permission, first_exceeded, outside_window
from provisioner.rollout.slots import MAX_IN_FLIGHT, Candidate, Ending, Slots
from provisioner.status import Status

MAX_PASSES = 16
# How long the Operator has to show a first pod.
START_SECONDS = 5
_BEHIND = Finding("rollout.permission", "it waits for an earlier change to the cluster", waits=True)


def apply(survey: ClusterSurvey, permission: Permission, clock: Clock, show: ShowActivity) -> None:
    """Converge a cluster that has been looked at. The results are left in the survey's statuses."""
    work = ClusterWork(survey, permission, clock, show)
    for status in passes.converge(work, MAX_PASSES):
        status.fail(Failure("converge", f"changes are still due after {MAX_PASSES} passes"))
    survey.record_what_is_ours()
    passes.explain_unfinished(survey.statuses, work.why_unfinished)


@dataclass(frozen=True)
class ClusterWork:
    survey: ClusterSurvey
    permission: Permission
    clock: Clock
    show: ShowActivity

    def due(self) -> Due:
        """The permitted changes of the earliest phase that has any."""
        if self.survey.cluster.failure:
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
        disruptive: dict[Status, list[Change]] = {}
        for status, changes in due.items():
            for change in changes:
                if change.disruption and status is not self.survey.cluster:
                    disruptive.setdefault(status, []).append(change)
                else:
                    self._perform(status, change)
        if disruptive:
            self._disrupt_within_budget(disruptive)
        self.survey.look()
        self.survey.record_what_is_ours()
        phases = {step_of(change).phase for changes in due.values() for change in changes}
        if max(phases) >= Phase.OPERATOR:
            self._wait_for_operator()

    def why_unfinished(self, status: Status) -> Finding:
        return self._obstacle(status, status.plan.changes[-1]) or _BEHIND

    @property
    def _view(self) -> View:
        assert self.survey.view, "a cluster that has a plan has been read"
        return self.survey.view

    def _planned(self, phase: Phase) -> list[tuple[Status, Change]]:
        planned = [
            (status, change)
            for status in self.survey.statuses
            for change in status.plan.changes
            if step_of(change).phase == phase
        ]
        of_nodes = [pair for pair in planned if pair[0] is not self.survey.cluster]
        if phase == Phase.MIG and of_nodes:
            # What is no longer wanted goes only once no node needs it.
            return of_nodes
        return planned

    def _obstacle(self, status: Status, change: Change) -> Finding | None:
        limit = self.permission.level_limit(change.disruption)
        if not_allowed := first_exceeded([limit], change.disruption):
            return not_allowed
        closed = outside_window(self.survey.inventory.rollout.window, self.clock)
        if change.disruption and closed:
            return closed
        may_evict = step_of(change).phase == Phase.MIG and status is not self.survey.cluster
        # Listing the pods is costly, so it is left out where the answer would not matter.
        if may_evict and not self.permission.ignore_busy:
            pods = self._view.live.gpu_pods.get(status.node.node_name, ())
            advice = "drain the node, or pass --ignore-busy"
            return self.permission.busy_gpus(sorted(map(name_of, pods)), advice)
        return None

    def _perform(self, status: Status, change: Change) -> None:
        step = step_of(change)
        if self.survey.cluster.failure:
            return
        if any(done.fix == step for done in status.done):
            status.fail(Failure(step.text, f"it did not help: {change.reasons[0].summary}"))
            return
        self.show(status.name, step.text)
        try:
            step.run()
            status.complete(change)
        except (ClusterError, SecretError) as error:
            status.fail(Failure(step.text, str(error)))
        self.show(status.name, None)

    def _disrupt_within_budget(self, due: Due) -> None:
        """In batches. Nodes that are down already go first, and none is a canary for another."""
        inventory = self.survey.inventory
        down, failed = self._down_nodes(), self._failed_nodes()
        statuses = {status.name: status for status in due}
        queue = sorted(statuses, key=lambda name: name not in down)
        slots = Slots(
            [Candidate(name, kind=name) for name in queue],
            size=inventory.rollout.budget(len(inventory.serving)),
            max_failures=inventory.rollout.max_failures - len(failed),
            strict=True,
        )
        while batch := slots.start(MAX_IN_FLIGHT, absent=down | failed):
            endings = self._take_turns({statuses[name]: due[statuses[name]] for name in batch})
            for name, ending in zip(batch, endings, strict=True):
                slots.finish(name, ending)
        summary = f"the budget is used up by {', '.join(sorted(down | self._failed_nodes()))}"
        for candidate in slots.queue:
            statuses[candidate.name].leave_waiting(Finding("rollout.halted", summary, waits=True))

    def _take_turns(self, batch: Due) -> list[Ending]:
        if len(batch) == 1:
            # In this thread, Ctrl-C ends the wait at once.
            return [self._take_turn(status, changes) for status, changes in batch.items()]
        with ThreadPoolExecutor(len(batch)) as pool:
            return list(pool.map(self._take_turn, batch.keys(), batch.values()))

    def _take_turn(self, status: Status, changes: Sequence[Change]) -> Ending:
        for change in changes:
            if not status.failure:
                self._perform(status, change)
        return "failed" if status.failure else "back"

    def _down_nodes(self) -> set[str]:
        items = self._view.live.nodes
        return {
            node.name
            for node in self.survey.inventory.serving
            if node.node_name in items and not is_available(items[node.node_name])
        }

    def _failed_nodes(self) -> set[str]:
        return {status.name for status in self.survey.nodes if status.failure}

    def _wait_for_operator(self) -> None:
        """Give the Operator time, unless there is no sign of one."""
        start = self.clock.monotonic()
        self.show("cluster", "wait for the Operator")
        while self._is_worth_waiting():
            patience = seconds(self.survey.tools.cluster.timeout)
            if not self._view.live.operands:
                patience = min(patience, START_SECONDS)
            waited = self.clock.monotonic() - start
            if waited > patience:
                break
            self.clock.sleep(min(1 + waited / 20, 10))
            self.survey.look()
        self.show("cluster", None)

    def _is_worth_waiting(self) -> bool:
        statuses = self.survey.statuses
        if any(status.failure for status in statuses) or self._planned(Phase.RESOURCES):
            return False
        return any(status.shows(Trait.TRANSIENT) for status in statuses)
