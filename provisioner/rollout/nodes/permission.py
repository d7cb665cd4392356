"""What a run may do to a node, and why the rest waits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from provisioner.components.gpus.usage import workloads
from provisioner.components.secure_boot.trust import unattended_request
from provisioner.inventory.rollout import Rollout
from provisioner.model.finding import Disruption, Finding
from provisioner.plan.plan import Change
from provisioner.rollout.nodes.identity import Identity
from provisioner.status import Status

DECLINED = Finding("rollout.permission", "the plan was not confirmed", waits=True)


def outside_window(rollout: Rollout) -> Finding | None:
    if rollout.window.is_open(datetime.now(UTC)):
        return None
    summary = f"disruptive work waits for rollout.window ({rollout.window})"
    return Finding("rollout.window", summary, "closed", "open", waits=True)


@dataclass(frozen=True)
class Permission:
    level: Disruption
    ignore_busy: bool
    identity: Identity
    no_rollback: bool = False
    # For unattended repairs: a reason to leave a node alone, and how many may be disrupted.
    veto: Callable[[Status], Finding | None] | None = None
    max_nodes: int | None = None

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
        stranding = next((f for f in status.plan.findings if f.id == "packages.no_rollback"), None)
        if stranding and not self.no_rollback:
            limits.append(
                (Disruption.SAFE, replace(DECLINED, summary="the rest needs --no-rollback"))
            )
        needed = status.plan.forecast
        summary = f"the rest needs permission: apply again with --allow {needed}"
        if self.veto:
            summary = f"the repair needs a person, or drift.repair: {needed} and a rollout.window"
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
        if status.failure or status.held or (self.veto and self.veto(status)):
            return []
        return status.plan.next_pass(min([ceiling, *(level for level, _ in self._limits(status))]))

    def could_disrupt(self, status: Status) -> bool:
        """If its GPUs were idle, which is judged only when its turn has come."""
        changes = replace(self, ignore_busy=True).next_pass(status)
        return any(change.disruption for change in changes)

    def may_finish(self, status: Status) -> bool:
        """Whether an earlier run left the node out of service, and this one may bring it back."""
        is_owed = any(finding.id == "rollout.unfinished" for finding in status.plan.findings)
        return is_owed and not (status.failure or status.held or (self.veto and self.veto(status)))

    def obstacle(self, status: Status) -> Finding | None:
        if self.veto and (vetoed := self.veto(status)):
            return vetoed
        needed = max((change.disruption for change in status.plan.changes), default=Disruption.SAFE)
        return next((finding for level, finding in self._limits(status) if needed > level), None)
