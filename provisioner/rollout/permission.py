"""What a run may do to a node, and why the rest waits."""

from dataclasses import dataclass

from provisioner.components.finding import Disruption, Finding
from provisioner.components.gpus import workloads
from provisioner.components.secure_boot import unattended_request
from provisioner.plan.plan import Change
from provisioner.rollout.identity import Identity
from provisioner.status import Status

DECLINED = Finding("rollout.permission", "the plan was not confirmed", waits=True)


@dataclass(frozen=True)
class Permission:
    level: Disruption
    ignore_busy: bool
    identity: Identity

    def _limits(self, status: Status) -> list[tuple[Disruption, Finding]]:
        """Each limit on the node's disruption, with what to say if it holds a change back."""
        if status.facts is None:
            return []
        limits = []
        if self.identity.is_controller(status.facts):
            summary = "provisioner runs on this node: reboot it yourself, or apply from elsewhere"
            limits.append((Disruption.RESTART, Finding("rollout.controller", summary, waits=True)))
        if unseen := unattended_request(status.node, status.facts):
            limits.append((Disruption.RESTART, unseen))
        needed = status.plan.forecast
        summary = f"the rest needs permission: apply again with --allow {needed}"
        waiting = Finding("rollout.permission", summary, str(self.level), str(needed), waits=True)
        limits.append((self.level, waiting))
        if not self.ignore_busy and (users := ", ".join(workloads(status.facts))):
            summary = (
                f"the GPUs are in use ({users}): apply again when they are idle, or --ignore-busy"
            )
            limits.append(
                (Disruption.SAFE, Finding("rollout.busy", summary, users, "idle", waits=True))
            )
        return limits

    def next_pass(self, status: Status, ceiling: Disruption = Disruption.REBOOT) -> list[Change]:
        if status.failure or status.held:
            return []
        return status.plan.next_pass(min([ceiling, *(level for level, _ in self._limits(status))]))

    def obstacle(self, status: Status) -> Finding | None:
        needed = max((change.disruption for change in status.plan.changes), default=Disruption.SAFE)
        return next((finding for level, finding in self._limits(status) if needed > level), None)
