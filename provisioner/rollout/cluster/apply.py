"""`cluster check`, `plan` and `apply`: look, change one phase, and look again."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

from provisioner.cluster import assess
from provisioner.cluster.checks import smoke
from provisioner.cluster.client.errors import ClusterError
from provisioner.cluster.client.fields import is_available, name_of
from provisioner.cluster.client.record import remember
from provisioner.cluster.client.tools import Tools
from provisioner.cluster.steps import Phase, Step, View
from provisioner.components.kubernetes.settings import Cluster
from provisioner.components.node import Node
from provisioner.engine.events import Failure
from provisioner.inventory.model import Inventory
from provisioner.model.finding import Disruption, Finding, Trait
from provisioner.model.secrets import SecretError
from provisioner.model.values import seconds
from provisioner.plan.plan import Change, Plan
from provisioner.rollout.permission import outside_window
from provisioner.status import Status

MAX_PASSES = 16
# How long the Operator has to show a first pod.
START_SECONDS = 5


@dataclass(frozen=True)
class _Steps(Plan):
    is_blocked: bool = False

    @cached_property
    def changes(self) -> list[Change]:
        due = [Change(f.fix, f.disruption, (f,)) for f in self.findings if f.fix]
        return [] if self.is_blocked else sorted(due, key=lambda change: _step(change).phase)


class _Standing(Status):
    @property
    def is_assessed(self) -> bool:
        return isinstance(self.plan, _Steps)


def _step(change: Change) -> Step:
    assert isinstance(change.fix, Step)
    return change.fix


class ClusterRun:
    def __init__(self, inventory: Inventory, cluster: Cluster, selected: list[Node]) -> None:
        self._inventory, self._selected, self._tools = inventory, selected, Tools(cluster)
        self.cluster: Status = _Standing(Node(name="cluster"))
        self.nodes: list[Status] = [_Standing(node) for node in selected]
        self._view: View | None = None

    @property
    def statuses(self) -> list[Status]:
        """Nothing is known of the nodes of a cluster that was never read."""
        return [self.cluster, *(status for status in self.nodes if status.is_assessed)]

    def look(self) -> None:
        try:
            self._view = assess.look(self._inventory, self._tools, self._selected)
            found = assess.assess(self._view)
        except (ClusterError, SecretError) as error:
            unreachable = isinstance(error, ClusterError) and error.is_unreachable
            self.cluster.failure = Failure("read the cluster", str(error), unreachable)
            return
        is_blocked = any(finding.blocks for finding in found[None])
        self.cluster.plan = _Steps(tuple(found[None]), is_blocked=is_blocked)
        for status in self.nodes:
            status.plan = _Steps(tuple(found[status.name]), is_blocked=is_blocked)

    def smoke(self, progress: Callable[[str, str | None], None]) -> None:
        for status in self.nodes if self._view and not self.cluster.failure else ():
            item = self._view and self._view.live.nodes.get(status.node.node_name)
            if self._view and item and not status.node.kubernetes.exclude:
                progress(status.name, "run the test pods")
                try:
                    found = tuple(smoke.run(self._view, status.node, item))
                    status.plan = replace(status.plan, findings=status.plan.findings + found)
                except ClusterError as error:
                    status.failure = Failure("run the test pods", str(error))
                progress(status.name, None)

    def converge(
        self, level: Disruption, ignore_busy: bool, progress: Callable[[str, str | None], None]
    ) -> None:
        self._level, self._ignore_busy, self._progress = level, ignore_busy, progress
        for _ in range(MAX_PASSES):
            if self.cluster.failure or not (due := self._due()):
                break
            safe = [pair for pair in due if pair[0] is self.cluster or not pair[1].disruption]
            for status, change in safe:
                self._perform(status, change)
            self._within_budget([pair for pair in due if pair not in safe])
            self.look()
            self.record()
            if _step(due[0][1]).phase >= Phase.OPERATOR:
                self._settle()
        self.record()
        for status in self.statuses:
            if status.plan.changes and not (status.failure or status.held):
                status.held = self._obstacle(status, status.plan.changes[-1]) or _BEHIND

    def record(self) -> None:
        """Note what is ours and in place, so that it can go when it is no longer wanted."""
        view = self._view
        if not view or self.cluster.failure:
            return
        known = view.live.record
        news = {
            key: shape for key, shape in view.settled.items() if (shape or None) != known.get(key)
        }
        try:
            if news and view.live.get(f"/api/v1/namespaces/{view.cluster.namespace}"):
                remember(self._tools, news)
        except ClusterError as error:
            self.cluster.failure = Failure("record what is ours", str(error))

    def _obstacle(self, status: Status, change: Change) -> Finding | None:
        if change.disruption > self._level:
            summary = f"the rest needs permission: apply again with --allow {change.disruption}"
            return Finding("rollout.permission", summary, str(self._level), "restart", waits=True)
        if change.disruption and (closed := outside_window(self._inventory.rollout)):
            return closed
        may_evict = _step(change).phase == Phase.MIG and status is not self.cluster
        if may_evict and self._view and not self._ignore_busy:
            pods = self._view.live.gpu_pods.get(status.node.node_name, ())
            if names := ", ".join(sorted(map(name_of, pods))):
                summary = f"the GPUs are in use ({names}): drain the node, or pass --ignore-busy"
                return Finding("rollout.busy", summary, names, "idle", waits=True)
        return None

    def _due(self) -> list[tuple[Status, Change]]:
        """The permitted changes of the earliest phase that has any."""
        pairs = [(status, change) for status in self.statuses for change in status.plan.changes]
        for phase in Phase:
            here = [(status, change) for status, change in pairs if _step(change).phase == phase]
            stuck = [(s, c) for s, c in here if s.failure or s.held or self._obstacle(s, c)]
            due = [pair for pair in here if pair not in stuck]
            # What is no longer wanted goes only once no node needs it.
            if any(status is not self.cluster for status, _ in here) and phase == Phase.MIG:
                due = [pair for pair in due if pair[0] is not self.cluster]
            if due or any(_step(change).gate for _, change in stuck):
                return due
        return []

    def _perform(self, status: Status, change: Change) -> None:
        step = _step(change)
        if self.cluster.failure:
            return
        if any(done.fix == step for done in status.done):
            status.failure = Failure(step.text, f"it did not help: {change.reasons[0].summary}")
            return
        self._progress(status.name, step.text)
        try:
            step.run()
            status.done.append(change)
        except (ClusterError, SecretError) as error:
            status.failure = Failure(step.text, str(error))
        self._progress(status.name, None)

    def _within_budget(self, due: Sequence[tuple[Status, Change]]) -> None:
        if not (due and self._view):
            return
        rollout, serving, live = self._inventory.rollout, self._inventory.serving, self._view.live
        items = {node.name: live.nodes.get(node.node_name) for node in serving}
        down = {n for n, item in items.items() if item and not is_available(item)}
        queue = sorted(due, key=lambda pair: pair[0].name not in down)
        with ThreadPoolExecutor(32) as pool:
            while queue:
                failed = {status.name for status in self.nodes if status.failure}
                out = down | failed
                room = rollout.budget(len(serving)) - len(out - {queue[0][0].name})
                if room <= 0 or len(failed) > rollout.max_failures:
                    break
                batch, queue = queue[:room], queue[room:]
                if batch[1:]:
                    list(pool.map(lambda pair: self._perform(*pair), batch))
                else:
                    self._perform(*batch[0])
        for status, _ in queue:
            summary = f"the budget is used up by {', '.join(sorted(out))}"
            status.held = Finding("rollout.halted", summary, waits=True)

    def _settle(self) -> None:
        """Give the Operator time, unless there is no sign of one."""
        start, limit = time.monotonic(), seconds(self._tools.cluster.timeout)
        self._progress("cluster", "wait for the Operator")
        while self._view and not any(status.failure for status in self.statuses):
            findings = [finding for status in self.statuses for finding in status.plan.findings]
            steps = [_step(change) for status in self.statuses for change in status.plan.changes]
            late = any(finding.has(Trait.TRANSIENT) for finding in findings)
            patience = limit if self._view.live.operands else min(limit, START_SECONDS)
            is_next = any(step.phase == Phase.RESOURCES for step in steps)
            if is_next or not late or time.monotonic() - start > patience:
                break
            time.sleep(min(1 + (time.monotonic() - start) / 20, 10))
            self.look()
        self._progress("cluster", None)


_BEHIND = Finding("rollout.permission", "it waits for an earlier change to the cluster", waits=True)
