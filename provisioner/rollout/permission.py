"""What a person has allowed a run to do, to nodes or to the cluster, and why the rest waits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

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

    def level_limit(self, needed: Disruption | None) -> Limit:
        summary = self._how_to_allow(needed)
        reason = Finding("rollout.permission", summary, str(self.level), str(needed), waits=True)
        return Limit(self.level, reason)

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


def level_to_confirm(statuses: Iterable[Status], at_most: Disruption) -> Disruption:
    """What a person allows by confirming the plans: as much as they forecast, and no more."""
    forecasts = [status.plan.forecast for status in statuses if status.plan.forecast is not None]
    return min(max(forecasts, default=Disruption.SAFE), at_most)


def decline(statuses: Iterable[Status]) -> None:
    """The person has seen the plans, and said no."""
    for status in statuses:
        if status.plan.changes:
            status.leave_waiting(DECLINED)
