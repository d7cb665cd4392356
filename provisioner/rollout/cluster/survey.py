"""Read the cluster, and give it and each of its nodes a plan."""

from dataclasses import dataclass, replace
from functools import cached_property

from provisioner.clock import Clock
from provisioner.cluster import assess
from provisioner.cluster.checks import smoke
from provisioner.cluster.client.errors import ClusterError
from provisioner.cluster.client.record import remember
from provisioner.cluster.client.tools import Tools
from provisioner.cluster.steps import PolicyEdits, Step, View
from provisioner.components.node import Node
from provisioner.engine.events import Failure
from provisioner.inventory.model import Inventory
from provisioner.model.finding import Finding
from provisioner.model.secrets import SecretError
from provisioner.plan.plan import Change, Plan
from provisioner.rollout.identity import Identity
from provisioner.rollout.passes import ShowActivity
from provisioner.rollout.schedulers.kubernetes_claim import claim_on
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
        self,
        inventory: Inventory,
        tools: Tools,
        selected: list[Node],
        clock: Clock,
        identity: Identity,
        policy_edits: PolicyEdits = "report",
    ) -> None:
        self.inventory = inventory
        self.tools = tools
        self.clock = clock
        self.cluster: Status = ClusterStatus(Node(name="cluster"))
        self.nodes: list[Status] = [ClusterStatus(node) for node in selected]
        self.view: View | None = None  # from the last look
        # Those of the run itself, which every look adds to the cluster's.
        self._warnings: list[Finding] = []
        self._policy_edits = policy_edits
        self.identity = identity

    @property
    def statuses(self) -> list[Status]:
        """Nothing is known of the nodes of a cluster that was never read."""
        return [self.cluster, *(status for status in self.nodes if status.is_assessed)]

    def look(self) -> None:
        selected = [status.node for status in self.nodes]
        try:
            view = assess.look(self.inventory, self.tools, selected, self.clock)
            self.view = replace(view, policy_edits=self._policy_edits)
            found = assess.assess(self.view)
            for node in selected:
                found[node.name] += self._left_behind(self.view, node)
        except (ClusterError, SecretError) as error:
            unreachable = isinstance(error, ClusterError) and error.is_unreachable
            self.cluster.fail(Failure("read the cluster", str(error), unreachable))
            return
        is_blocked = any(finding.blocks for finding in found[None])
        self.cluster.set_plan(ClusterPlan((*found[None], *self._warnings), is_blocked=is_blocked))
        for status in self.nodes:
            if status.node.is_only_under_slurm and status.node.node_name not in view.live.nodes:
                continue  # the cluster has nothing to say of it
            status.set_plan(ClusterPlan(tuple(found[status.name]), is_blocked=is_blocked))

    def warn(self, warning: Finding) -> None:
        self._warnings.append(warning)
        plan = self.cluster.plan
        self.cluster.set_plan(replace(plan, findings=(*plan.findings, warning)))

    def look_at(self, status: Status, clock: Clock) -> View | None:
        """Renew one node's plan, whose steps will wait by `clock`. Any thread may call this."""
        try:
            view = assess.look(self.inventory, self.tools, [status.node], clock)
            findings = assess.assess_node(view, status.node) + self._left_behind(view, status.node)
        except ClusterError as error:
            status.fail(Failure("read the cluster", str(error), error.is_unreachable))
            return None
        status.reassess(replace(status.plan, findings=tuple(findings)))
        return view

    def _left_behind(self, view: View, node: Node) -> list[Finding]:
        """What a run of `cluster apply` has recorded on the Node."""
        claim = claim_on(view.live.nodes.get(node.node_name), self.clock)
        if not claim or (claim.is_of(self.identity.token) and not claim.owed):
            return []
        if claim.lock and not self.identity.may_take(claim.lock):
            summary = f"another run holds the Node ({claim.lock.owner}): try again when it ends"
            return [Finding("lock.held", summary, claim.lock.owner, "no lock", waits=True)]
        summary = (
            "a turn took the Node out of service, and has not returned it: run `cluster apply`"
        )
        return [Finding("rollout.unfinished", summary, "out of service", "in service")]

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
