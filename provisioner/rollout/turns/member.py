"""Where one node's turn waits for others: for the rest of its unit, and for its canary."""

from collections.abc import Callable

from provisioner.rollout.context import Context
from provisioner.rollout.schedulers.protocol import CurrentTurn
from provisioner.rollout.turns.halting import halted
from provisioner.rollout.turns.subject import Subject
from provisioner.rollout.turns.team import Step, Team
from provisioner.rollout.turns.units import held_back


class Member:
    def __init__(self, context: Context, subject: Subject, team: Team, turn: CurrentTurn) -> None:
        self._context = context
        self._subject = subject
        self._status = subject.status
        self._team = team
        self._turn = turn
        self._window = context.inventory.rollout_of(subject.status.node).window

    def await_go_ahead(self, look_again: Callable[[], None]) -> bool:
        """Whether it may be changed, once its unit is drained and no canary is ahead of it.

        `look_again` is called if time may have passed since its own drain.
        """
        status, team = self._status, self._team
        if status.is_stopped:
            team.cannot_change(status.name)
        self._meet(Step.DRAINED)
        has_waited = self._await_canaries()
        if (has_waited or team.unit) and not (status.is_stopped or team.obstacle_to_change):
            look_again()
            if team.unit and not status.is_stopped:
                self._judge_own_work()
        if status.is_stopped:
            team.cannot_change(status.name)
        self._meet(Step.READY_TO_CHANGE)
        obstacle = team.obstacle_to_change
        if obstacle and self._subject.has_disruptive_work and not status.is_stopped:
            status.leave_waiting(obstacle)
        return not (obstacle or status.is_stopped)

    def reason_to_give_up(self) -> str | None:
        """Why a node that is still unchanged should wait no longer."""
        if self._context.winding_down.is_set():
            return "the run was told to stop"
        if not self._window.is_open(self._context.clock.now()):
            return f"rollout.window ({self._window}) has closed"
        obstacle = self._team.obstacle_to_change
        return obstacle.summary if obstacle else None

    def is_behind_its_unit(self) -> bool:
        """A unit of which only a part has been changed must not be given work."""
        self._meet(Step.CHANGED)
        unit, status = self._team.unit, self._status
        if not (unit and self._team.was_disrupted and self._subject.has_disruptive_work):
            return False
        if not status.is_stopped:
            self._judge_own_work()
        if not status.is_stopped:
            summary = f"{unit.title} returns as one, and this node is not changed yet: apply again"
            status.leave_waiting(held_back(summary))
        return True

    def may_return(self, step: int) -> bool:
        """The members of a unit that nothing has changed each go back by themselves."""
        if not self._team.was_disrupted:
            return True
        self._meet(step)
        obstacle = self._team.obstacle_to_return
        if obstacle:
            self._status.leave_waiting(obstacle)
        return obstacle is None

    def _judge_own_work(self) -> None:
        if obstacle := self._subject.obstacle_to_change(assumes_idle=False):
            self._status.leave_waiting(obstacle)

    def _await_canaries(self) -> bool:
        """Another of its kind may have been drained sooner. Returns whether there was a wait."""
        has_waited = False
        while not (self._status.is_stopped or self._team.obstacle_to_change):
            verdict = self._team.ask_canaries()
            if verdict == "go":
                break
            reason = "its canary has failed" if verdict == "give up" else self.reason_to_give_up()
            if reason:
                self._status.leave_waiting(halted(f"it was drained, but not changed: {reason}"))
                break
            if not has_waited:
                self._turn.show("wait for the canary")
            has_waited = True
            self._turn.keep_alive()
            self._team.await_canaries()
        return has_waited

    def _meet(self, step: int) -> None:
        if self._team.unit:
            self._turn.show(f"wait for the rest of {self._team.unit.title}")
            self._team.meet(self._status.name, step, self._turn.keep_alive)
