"""Read the cluster, and give it and each of its nodes a plan."""

from dataclasses import dataclass, replace
from functools import cached_property

from provisioner.clock import Clock
from provisioner.cluster import assess
from provisioner.cluster.checks import smoke
from provisioner.cluster.client.errors import ClusterError
from provisioner.cluster.client.record import remember
from provisioner.cluster.client.tools import Tools
from provisioner.cluster.steps import Step, View
from provisioner.components.node import Node
from provisioner.engine.events import Failure
from provisioner.inventory.model import Inventory
from provisioner.model.secrets import SecretError
from provisioner.plan.plan import Change, Plan
from provisioner.rollout.passes import ShowActivity
from provisioner.status import Status


@dataclass(frozen=True)
class ClusterPlan(Plan):
    """Each finding has a step of its own, and they run in the order of their phases."""

    is_blocked: bool = False  # by a finding about the cluster as a whole

    @cached_property
    def changes(self) -> list[Change]:
        if self.is_blocked:
            return []
        changes = [Change(f.fix, f.disruption, (f,)) for f in self.findings if f.fix]
        return sorted(changes, key=lambda change: step_of(change).phase)


class ClusterStatus(Status):
    """It is assessed through the API server, and so never has facts."""

    @property
    def is_assessed(self) -> bool:
        return isinstance(self.plan, ClusterPlan)


def step_of(change: Change) -> Step:
    assert isinstance(change.fix, Step)
    return change.fix


class ClusterSurvey:
    def __init__(
        self, inventory: Inventory, tools: Tools, selected: list[Node], clock: Clock
    ) -> None:
        self.inventory = inventory
        self.tools = tools
        self.clock = clock
        self.cluster: Status = ClusterStatus(Node(name="cluster"))
        self.nodes: list[Status] = [ClusterStatus(node) for node in selected]
        self.view: View | None = None  # from the last look

    @property
    def statuses(self) -> list[Status]:
        """Nothing is known of the nodes of a cluster that was never read."""
        return [self.cluster, *(status for status in self.nodes if status.is_assessed)]

    def look(self) -> None:
        selected = [status.node for status in self.nodes]
        try:
            self.view = assess.look(self.inventory, self.tools, selected, self.clock)
            found = assess.assess(self.view)
        except (ClusterError, SecretError) as error:
            unreachable = isinstance(error, ClusterError) and error.is_unreachable
            self.cluster.fail(Failure("read the cluster", str(error), unreachable))
            return
        is_blocked = any(finding.blocks for finding in found[None])
        self.cluster.set_plan(ClusterPlan(tuple(found[None]), is_blocked=is_blocked))
        for status in self.nodes:
            status.set_plan(ClusterPlan(tuple(found[status.name]), is_blocked=is_blocked))

    def run_test_pods(self, show: ShowActivity) -> None:
        if not self.view or self.cluster.failure:
            return
        for status in self.nodes:
            item = self.view.live.nodes.get(status.node.node_name)
            if not item or status.node.kubernetes.exclude:
                continue
            show(status.name, "run the test pods")
            try:
                findings = (*status.plan.findings, *smoke.run(self.view, status.node, item))
                status.set_plan(replace(status.plan, findings=findings))
            except ClusterError as error:
                status.fail(Failure("run the test pods", str(error)))
            show(status.name, None)

    def record_what_is_ours(self) -> None:
        """Note what is ours and in place, so that it can go when it is no longer wanted."""
        view = self.view
        if not view or self.cluster.failure:
            return
        known = view.live.record
        news = {
            key: shape for key, shape in view.settled.items() if (shape or None) != known.get(key)
        }
        try:
            if news and view.live.get(f"/api/v1/namespaces/{view.cluster.namespace}"):
                remember(self.tools, news)
        except ClusterError as error:
            self.cluster.fail(Failure("record what is ours", str(error)))
