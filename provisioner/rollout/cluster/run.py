"""What all the steps of one `cluster apply` share: its permission, and how a step is taken."""

from dataclasses import dataclass

from provisioner.cluster.client.errors import ClusterError
from provisioner.cluster.client.fields import name_of
from provisioner.cluster.steps import View
from provisioner.engine.events import Failure
from provisioner.model.finding import Finding
from provisioner.model.secrets import SecretError
from provisioner.plan.plan import Change
from provisioner.rollout.cluster.node_locks import NodeLocks
from provisioner.rollout.cluster.survey import ClusterSurvey, step_of
from provisioner.rollout.context import Context
from provisioner.rollout.permission import Permission, first_exceeded
from provisioner.status import Status


@dataclass(frozen=True)
class ClusterRun:
    context: Context
    survey: ClusterSurvey
    permission: Permission
    node_locks: NodeLocks

    def lacks_permission(self, status: Status, change: Change) -> Finding | None:
        limit = self.permission.level_limit(status, change.disruption)
        return first_exceeded([limit], change.disruption)

    def busy_gpus(self, view: View, status: Status) -> Finding | None:
        # Listing the pods is costly, so it is left out where the answer would not matter.
        if self.permission.ignore_busy:
            return None
        pods = view.live.gpu_pods.get(status.node.node_name, ())
        advice = "drain the node, or pass --ignore-busy"
        return self.permission.busy_gpus(sorted(map(name_of, pods)), advice)

    def perform(self, status: Status, change: Change) -> None:
        step = step_of(change)
        if any(done.fix == step for done in status.done):
            status.fail(Failure(step.text, f"it did not help: {change.reasons[0].summary}"))
            return
        self.context.show(status.name, step.text)
        try:
            step.run()
            status.complete(change)
        except (ClusterError, SecretError) as error:
            status.fail(Failure(step.text, str(error)))
        self.context.show(status.name, None)
