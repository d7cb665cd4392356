"""Which of a node's changes a run may make, and why the rest wait."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from provisioner.components.gpus.usage import workloads
from provisioner.components.secure_boot.trust import unattended_request
from provisioner.model.finding import Disruption, Finding, Trait
from provisioner.plan.plan import Change
from provisioner.rollout.identity import Identity
from provisioner.rollout.permission import Limit, Permission, first_exceeded
from provisioner.status import Status

_IS_CONTROLLER = Finding(
    "rollout.controller",
    "provisioner runs on this node: reboot it yourself, or apply from elsewhere",
    waits=True,
)
_NO_WAY_BACK = Finding(
    "rollout.permission",
    "what is installed could not be installed again, so the rest needs --no-rollback",
    waits=True,
)


@dataclass(frozen=True)
class NodePermission(Permission):
    identity: Identity
    no_rollback: bool = False
    # For unattended repairs: a reason to leave a node alone, and how many may be disrupted.
    veto: Callable[[Status], Finding | None] | None = None
    max_nodes: int | None = None
    only_safe_on: Collection[str] = ()  # the nodes that have no window
    assumes_idle: bool = False  # for a forecast of what a drain would make possible

    @property
    def is_unattended(self) -> bool:
        return self.veto is not None

    def next_pass(self, status: Status, ceiling: Disruption = Disruption.REBOOT) -> list[Change]:
        if not self._may_work_on(status):
            return []
        levels = [limit.level for limit in self._limits(status)]
        return status.plan.next_pass(min([ceiling, *levels]))

    def could_disrupt(self, status: Status) -> bool:
        """If its GPUs were idle, which is judged only when its turn has come."""
        changes = replace(self, assumes_idle=True).next_pass(status)
        return any(change.disruption for change in changes)

    def wants_turn(self, status: Status) -> bool:
        """To be disrupted, or to be brought back after an earlier run left it out of service."""
        if self.could_disrupt(status):
            return True
        return status.is_unfinished and self._may_work_on(status)

    def only_if_idle(self, changes: Sequence[Change]) -> list[str]:
        """The steps that would not have been permitted if a job had had a GPU at the last probe."""

        def depends_on_idle_gpus(change: Change) -> bool:
            if change.disruption:
                return change.fix.needs_idle_gpus or not self.ignore_busy
            return change.fix.can_disturb_jobs

        return [change.fix.step for change in changes if depends_on_idle_gpus(change)]

    def obstacle(self, status: Status) -> Finding | None:
        """Why some of the node's changes may not be made."""
        needed = max((change.disruption for change in status.plan.changes), default=Disruption.SAFE)
        return self._vetoed(status) or first_exceeded(self._limits(status), needed)

    def obstacle_to_all_work(self, status: Status) -> Finding | None:
        """Why the node could not be converged now, with the steps that are only foreseen."""
        for finding in status.plan.findings:
            if finding.blocks or finding.fix_was_withheld or finding.has(Trait.PAUSED):
                return finding
        needed = status.plan.forecast
        if not needed:
            # A job on a unit's member may span the others, though this one has nothing to change.
            jobs = workloads(status.facts) if status.facts and not self.assumes_idle else ()
            return self._busy(status, jobs)
        return self._vetoed(status) or first_exceeded(self._limits(status), needed)

    def _may_work_on(self, status: Status) -> bool:
        return not status.is_stopped and not self._vetoed(status)

    def _vetoed(self, status: Status) -> Finding | None:
        return self.veto(status) if self.veto else None

    def _limits(self, status: Status) -> Iterator[Limit]:
        """The first that a change exceeds is the one that is reported."""
        facts = status.facts
        if facts is None:
            return
        if self.identity.is_controller(facts):
            yield Limit(Disruption.RESTART, _IS_CONTROLLER)
        if waiting_enrollment := unattended_request(status.node, facts):
            yield Limit(Disruption.RESTART, waiting_enrollment)
        if status.shows(Trait.NO_ROLLBACK) and not self.no_rollback:
            yield Limit(Disruption.SAFE, _NO_WAY_BACK)
        limit = self.level_limit(status, status.plan.forecast)
        yield replace(limit, level=Disruption.SAFE) if status.name in self.only_safe_on else limit
        if not self.assumes_idle and (busy := self._busy(status, workloads(facts))):
            yield Limit(Disruption.SAFE, busy)

    def _busy(self, status: Status, jobs: Sequence[str]) -> Finding | None:
        if any(change.fix.needs_idle_gpus for change in status.plan.changes):
            advice = "apply again when they are idle, since no GPU can be reset under a job"
            return replace(self, ignore_busy=False).busy_gpus(jobs, advice)
        return self.busy_gpus(jobs, "apply again when they are idle, or --ignore-busy")

    def _how_to_allow(self, needed: Disruption | None) -> str:
        if self.is_unattended:
            return f"the repair needs a person, or drift.repair: {needed} and a rollout.window"
        return super()._how_to_allow(needed)
