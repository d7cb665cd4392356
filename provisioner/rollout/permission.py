"""What a person has allowed a run to do, to nodes or to the cluster, and why the rest waits."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from provisioner.clock import Clock
from provisioner.inventory.rollout import Window
from provisioner.model.finding import Disruption, Finding
from provisioner.status import Status

DECLINED = Finding("rollout.permission", "the plan was not confirmed", waits=True)


@dataclass(frozen=True)
class Limit:
    """No change may disrupt more than `level`. One that would is held back with `reason`."""

    level: Disruption
    reason: Finding


@dataclass(frozen=True)
class Permission:
    level: Disruption
    ignore_busy: bool
    # If a person has confirmed the plans: what each of them forecast, which is all that it gets.
    confirmed: Mapping[Status, Disruption] | None = field(default=None, kw_only=True)
    ignore_outages: bool = field(default=False, kw_only=True)

    def level_limit(self, status: Status, needed: Disruption | None) -> Limit:
        level, summary = self.level, self._how_to_allow(needed)
        if self.confirmed is not None and self.confirmed[status] < level:
            level = self.confirmed[status]
            summary = f"it now needs more than the plan that was confirmed ({level}): apply again"
        reason = Finding("rollout.permission", summary, str(level), str(needed), waits=True)
        return Limit(level, reason)

    def _how_to_allow(self, needed: Disruption | None) -> str:
        return f"the rest needs permission: apply again with --allow {needed}"

    def busy_gpus(self, users: Sequence[str], advice: str) -> Finding | None:
        """Why GPUs that these processes or pods use must be left alone, if they must."""
        if self.ignore_busy or not users:
            return None
        names = ", ".join(users)
        summary = f"the GPUs are in use ({names}): {advice}"
        return Finding("rollout.busy", summary, names, "idle", waits=True)


def first_exceeded(limits: Iterable[Limit], needed: Disruption) -> Finding | None:
    return next((limit.reason for limit in limits if needed > limit.level), None)


def outside_window(window: Window, clock: Clock) -> Finding | None:
    if window.is_open(clock.now()):
        return None
    summary = f"disruptive work waits for rollout.window ({window})"
    return Finding("rollout.window", summary, "closed", "open", waits=True)


def forecasts(statuses: Iterable[Status]) -> dict[Status, Disruption]:
    """What a person allows by confirming the plans: as much as each forecasts, and no more."""
    return {status: status.plan.forecast or Disruption.SAFE for status in statuses}


def decline(statuses: Iterable[Status]) -> None:
    """The person has seen the plans, and said no."""
    for status in statuses:
        if status.plan.changes:
            status.leave_waiting(DECLINED)
