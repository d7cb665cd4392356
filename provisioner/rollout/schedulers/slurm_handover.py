"""Drain a node in Slurm, and resume it. No job is ever ended, and only our own drain is lifted."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from provisioner.clock import Clock
from provisioner.engine.events import Failure
from provisioner.model.values import seconds
from provisioner.rollout.schedulers import slurm_drains as drains
from provisioner.rollout.schedulers.protocol import Blocked, CurrentTurn, Owed, StepFailed, Workload
from provisioner.rollout.schedulers.slurm_client import NodeClient, SlurmError, settings_of
from provisioner.rollout.schedulers.slurm_text import Job, SlurmNode

SLURM_BEFORE = "slurm"  # in what is owed: what Slurm must show again before the node counts as back
_LONGEST_PAUSE_IN_DRAIN = 60
_LONGEST_PAUSE_ON_RETURN = 10
_CLOCK_SLACK_SECONDS = 30
_JOBS_FRESH_SECONDS = 600
_MOST_JOBS_NAMED = 5
_RESUMED = "someone resumed it in Slurm meanwhile"


def workload_of(jobs: Sequence[Job]) -> Workload:
    ends = [job.due_to_end for job in jobs if job.due_to_end]
    return Workload(len(jobs), max(ends) if jobs and len(ends) == len(jobs) else None)


@dataclass
class SlurmHandover:
    client: NodeClient
    at_first: SlurmNode  # by the read that admitted the turn
    drain_timeout: str
    clock: Clock
    turn: CurrentTurn
    has_drained: bool = False  # this turn has seen a drain of its own on the node
    last_jobs: Sequence[Job] = ()
    listed_at: float = 0  # by the monotonic clock

    @property
    def _before(self) -> Owed:
        before: Owed = self.turn.owed.get(SLURM_BEFORE, {})
        return before

    def will_owe(self, boot_id: str | None) -> Owed:
        seen = self.at_first
        before = {
            "boot_id": boot_id,
            "registered": seen.is_registered,
            "slurmd_started": _timestamp(seen.slurmd_started),
            "gpus": seen.gpus,
            "drain": _kind_of_drain(seen),
        }
        return {SLURM_BEFORE: before}

    # The way out.

    def take_out(self) -> None:
        """A slurmctld that is silent for a while does not end the wait, since it keeps drains."""
        self.turn.show("drain")
        deadline = self.clock.monotonic() + seconds(self.drain_timeout)
        for pause in _pauses(_LONGEST_PAUSE_IN_DRAIN):
            try:
                awaited = self._drain()
            except SlurmError as error:
                if not error.may_pass:
                    raise Blocked(str(error)) from error
                awaited = str(error)
            if not awaited:
                return
            self.turn.show(f"drain: {awaited}")
            left = deadline - self.clock.monotonic()
            if left <= 0:
                raise Blocked(
                    f"rollout.drain.timeout ({self.drain_timeout}) is over, and {awaited}"
                )
            try:
                self.turn.wait_for_jobs(min(pause, int(left) + 1))
            except Blocked as blocked:
                raise Blocked(f"{blocked}, and {awaited}") from None

    def _drain(self) -> str | None:
        """Close the node if it is open. Returns what there still is to wait for."""
        seen = self.client.look()
        if _kind_of_drain(seen) != "found":
            self._close(seen)
            seen = self.client.look()
        self._take_over_if_no_longer_down(seen)
        self.has_drained = self.has_drained or self._is_ours(seen)
        if not seen.is_drained:
            return f"Slurm has it as {seen.described}, without the drain"
        if jobs := self._jobs(seen):
            return _described(jobs)
        if seen.is_busy:
            return "a job or its epilog is still ending"
        return drains.slurms_own_plan(seen)

    def _jobs(self, seen: SlurmNode) -> Sequence[Job]:
        """squeue loads the whole queue. While the node is busy anyway, it only serves the words."""
        now = self.clock.monotonic()
        is_running_jobs = seen.is_busy and "COMPLETING" not in seen.state
        if not (is_running_jobs and self.last_jobs and now < self.listed_at + _JOBS_FRESH_SECONDS):
            self.last_jobs, self.listed_at = self.client.jobs(), now
        return self.last_jobs

    def _close(self, seen: SlurmNode) -> None:
        if self.has_drained and not seen.is_drained:
            raise Blocked(_RESUMED)
        if plan := drains.slurms_own_plan(seen):
            raise Blocked(plan)
        kind = _kind_of_drain(seen)
        if kind != self._before["drain"]:
            self._record_drain(kind)
        ours = drains.for_turn(self.turn.owner, self.turn.reason)
        self.client.drain(seen.reason if kind == "over_down" and seen.reason else ours)

    def _take_over_if_no_longer_down(self, seen: SlurmNode) -> None:
        """Once the DOWN that the node came with is over, any later one is the turn's to end."""
        if self._before["drain"] != "over_down" or seen.is_down or not self._is_ours(seen):
            return
        # If the run is killed between these two, the next still knows the drain by our reason.
        self.client.drain(drains.for_turn(self.turn.owner, self.turn.reason))
        self._record_drain("own")

    def _record_drain(self, kind: str) -> None:
        self.turn.record({**self.turn.owed, SLURM_BEFORE: {**self._before, "drain": kind}})

    def confirm_out(self) -> None:
        try:
            seen = self.client.look()
            self._take_over_if_no_longer_down(seen)
            jobs = self.client.jobs()
        except SlurmError as error:
            raise Blocked(f"its drain cannot be confirmed: {error}") from error
        if jobs or seen.is_busy or not seen.is_drained:
            raise Blocked(_RESUMED)
        if plan := drains.slurms_own_plan(seen):
            raise Blocked(plan)

    # The way back.

    def await_ready(self, boot_id: str | None, was_changed: bool) -> bool:
        if not (was_changed and self._before.get("registered")):
            return False
        self.turn.show("wait for slurmd to register")
        has_rebooted = boot_id != self._before["boot_id"]
        self._retry_until_done(lambda: self._fault(has_rebooted))
        return True

    def _fault(self, has_rebooted: bool) -> str | None:
        seen = self.client.look()
        if not seen.is_registered:
            return _not_registered(seen)
        if has_rebooted and not self._has_registered_since_boot(seen):
            return "slurmd has not registered since the node booted: see `systemctl status slurmd`"
        # Under `mig` they are instances, whose number the turn may have been meant to change.
        had = 0 if self.client.node.mig else self._before["gpus"]
        if seen.gpus < had and seen.is_drained:
            return (
                f"slurmd has registered with {seen.gpus} GPUs, and had {had}. If that is meant, "
                "resume the node yourself, and apply again"
            )
        return None

    def _has_registered_since_boot(self, seen: SlurmNode) -> bool:
        """Until SlurmdTimeout, Slurm goes on showing an earlier boot's registration as good."""
        if _timestamp(seen.slurmd_started) in (None, self._before["slurmd_started"]):
            return False
        # A turn may have several reboots. Either time will do, as they are by different clocks.
        latest = max(each.timestamp() for each in (seen.slurmd_started, seen.booted) if each)
        return latest >= self.client.booted() - _CLOCK_SLACK_SECONDS

    def put_back(self) -> bool:
        if SLURM_BEFORE not in self.turn.owed:
            return False
        is_awaited = is_lifted = False

        def resume() -> str | None:
            nonlocal is_awaited, is_lifted
            if not is_lifted:
                self.turn.confirm_fit()
            seen = self.client.look()
            if self._is_ours(seen):
                if seen.is_invalid or "REBOOT_ISSUED" in seen.state:
                    return _not_registered(seen)
                is_awaited = seen.is_registered
                self.turn.show("resume")
                self._lift(seen)
                is_lifted = True
                seen = self.client.look()
            elif seen.is_drained:
                self.turn.show(f"leave it as {seen.described}")
            # Slurm has slurmd register anew. Until then the node takes no job, and counts as out.
            if is_awaited and not seen.is_registered:
                return _not_registered(seen)
            return None

        self._retry_until_done(resume)
        return False

    def _is_ours(self, seen: SlurmNode) -> bool:
        """Our reason alone is no proof, since it can be left over from an earlier turn."""
        kind = self._before["drain"]
        if kind == "over_down" and drains.has_only_slurms_reason(seen):
            return True
        return kind != "found" and drains.is_of_a_turn(seen)

    def _lift(self, seen: SlurmNode) -> None:
        """A node that was DOWN before its turn is left to ReturnToService, or to a person."""
        if self._before["drain"] == "over_down":
            self.client.undrain()
            return
        try:
            self.client.resume(seen)
        except SlurmError:
            # Slurm takes the new reason even if it refuses the resume, as for a registration that
            # it has just rejected. No later run would then know the drain for ours.
            now = self.client.look()
            if now.is_drained and now.is_invalid and now.reason == drains.LIFTED:
                self.client.drain(drains.for_turn(self.turn.owner, self.turn.reason))
            raise

    def _retry_until_done(self, step: Callable[[], str | None]) -> None:
        """`step` returns what keeps the node out of service. It has slurm.timeout to pass."""
        deadline = self.clock.monotonic() + seconds(settings_of(self.client.node).timeout)
        for pause in _pauses(_LONGEST_PAUSE_ON_RETURN):
            try:
                fault = step()
            except SlurmError as error:
                failure = Failure("reach Slurm", f"{error}. The node may still be drained")
                if not error.may_pass:
                    raise StepFailed(failure) from error
                self.turn.show(f"wait for Slurm: {error}")
            else:
                if not fault:
                    return
                failure = Failure("return to service", f"it stays out of service, since {fault}")
            if self.clock.monotonic() >= deadline:
                raise StepFailed(failure)
            for _ in range(pause):
                self.turn.keep_alive()
                self.clock.sleep(1)


def _kind_of_drain(seen: SlurmNode) -> Literal["own", "over_down", "found"]:
    """What a turn would rest on: a drain that it places, or one that is there already.

    A node that is only DOWN may get jobs as soon as slurmd registers, by ReturnToService. So it
    is drained too, under the reason that it has.
    """
    if drains.reserved_by(seen):
        return "own"  # any run of `remediate` may remove a reservation
    if seen.is_drained:
        return "found"
    return "over_down" if seen.is_down else "own"


def _not_registered(seen: SlurmNode) -> str:
    if not seen.is_invalid:
        return f"slurmd has not registered: Slurm has the node as {seen.described}"
    fault = f"Slurm rejects what slurmd reports, and has the node as {seen.described}"
    if drains.is_of_a_turn(seen):
        return f"{fault}. slurmctld's log has the cause. Mend it, restart slurmd, and apply again"
    return (
        f"{fault}. Mend that, restart slurmd, and apply again. The drain is now Slurm's own, so "
        "resume the node yourself"
    )


def _described(jobs: Sequence[Job]) -> str:
    running = [job for job in jobs if not job.is_completing]
    if not running:
        return f"the epilog or a process of {_named(jobs)} has not ended (COMPLETING)"
    due = workload_of(running).due_to_end
    if due:
        verb = "is" if len(running) == 1 else "are"
        return f"{_named(running)} {verb} due to end by {due:%Y-%m-%d %H:%M} UTC"
    subject = _named(running) if len(running) == 1 else f"one of {_named(running)}"
    return f"{subject} is suspended or has no time limit"


def _named(jobs: Sequence[Job]) -> str:
    named = ", ".join(job.id for job in jobs[:_MOST_JOBS_NAMED])
    if len(jobs) > _MOST_JOBS_NAMED:
        named += f" and {len(jobs) - _MOST_JOBS_NAMED} more"
    return f"its job {named}" if len(jobs) == 1 else f"its jobs {named}"


def _pauses(longest: int) -> Iterator[int]:
    pause = 1
    while True:
        yield pause
        pause = min(pause * 2, longest)


def _timestamp(moment: datetime | None) -> int | None:
    return int(moment.timestamp()) if moment else None
