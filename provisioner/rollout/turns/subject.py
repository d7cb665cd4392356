"""All that turns know of the work that they are for. nodes/ and cluster/ each supply it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Protocol

from provisioner.components.host.journal import LastTurn
from provisioner.engine.events import Failure
from provisioner.model.finding import Finding
from provisioner.rollout.schedulers.protocol import CurrentTurn, Owed
from provisioner.rollout.turns.purpose import Purpose
from provisioner.status import Status

# Makes a call again while its failure may pass, and returns the last failure.
Patiently = Callable[[Callable[[], Failure | None]], Failure | None]


class Subject(Protocol):
    """One node, with the work that it needs a turn for. What fails is noted in its status."""

    status: Status
    is_on_the_node: bool  # its turn is recorded in the node's journal, and not in the cluster

    # These go by the last look at the node.

    @property
    def kind(self) -> Hashable:
        """One canary goes first for each kind."""

    @property
    def may_be_serving(self) -> bool:
        """False only if nobody could miss its GPUs, whatever a scheduler would say."""

    @property
    def needs_scheduler(self) -> bool:
        """Whether it must wait while a scheduler cannot be read."""

    @property
    def boot_id(self) -> str | None: ...

    @property
    def is_due(self) -> bool:
        """Whether it has disruptive work that this run may do, if the GPUs are idle by then."""

    @property
    def is_unfinished(self) -> bool:
        """Whether a turn has begun on it and not ended. This run's mere claim does not count."""

    @property
    def is_disrupted(self) -> bool:
        """Whether an unfinished turn has begun to change it."""

    @property
    def has_disruptive_work(self) -> bool:
        """Whether or not this run may do it."""

    def obstacle_to_change(self, assumes_idle: bool) -> Finding | None:
        """Why it could not be brought all the way, together with the rest of its unit."""

    @property
    def is_busy(self) -> bool:
        """Whether a job has one of its GPUs."""

    @property
    def goal(self) -> str:
        """A digest of its disruptive work, which is the same for nodes that need the same."""

    @property
    def last_turn(self) -> LastTurn | None: ...

    @property
    def earlier_turns(self) -> Mapping[str, float]:
        """The seconds that its last turn of each disruption took, as far as that is recorded."""

    @property
    def purpose(self) -> Purpose:
        """Of the work that this run may do."""

    def fault_since_last_turn(self, counts_reboot: bool) -> str | None:
        """What has gone wrong with it since it returned to service."""

    @property
    def is_paused(self) -> bool: ...

    @property
    def owed(self) -> Owed:
        """What an earlier run recorded, and did not pay."""

    @property
    def unfitness(self) -> str | None:
        """Why it could not be given work now, if it could not."""

    @property
    def may_recover(self) -> bool:
        """Whether its unfitness is of a kind that the cluster's own pods may yet mend."""

    @property
    def incurable_unfitness(self) -> str | None:
        """Why it could not be given work after its changes either, if that is known now."""

    @property
    def obstacle_to_diagnostics(self) -> str | None:
        """Why it could not pass the diagnostics that would follow its changes."""

    @property
    def needs_diagnostics(self) -> bool:
        """Whether it has been disrupted, and has yet to be tested."""

    # These are the steps of its turn, once it is claimed.

    def begin(self) -> Owed:
        """Note what it comes with. Returns what to record of that before it leaves service."""

    def look(self) -> None: ...

    def change(self, turn: CurrentTurn) -> bool:
        """Make the permitted changes. Returns whether it may have been disrupted."""

    def await_peers(self, turn: CurrentTurn) -> str | None:
        """Once its whole unit is fit. Returns why it cannot work with the others, if it cannot."""

    def diagnose(self, patiently: Patiently) -> Finding | None:
        """Returns why that has to wait, if it does. It raises `StepFailed` if nothing is proved."""

    def keep_out(self, unfitness: str) -> None:
        """It has failed, unless work is left that may yet mend it."""

    def note(self, owed: Owed | None) -> Failure | None:
        """Renew the lock and, unless `owed` is None, record that."""

    def release(self, returned: bool, failed: bool) -> Failure | None:
        """Give up the claim. Unless it has `returned` to service, it stays unfinished."""


class Claims(Protocol):
    """A claim tells every other run that a node is about to leave service."""

    def prepare(self, subjects: Sequence[Subject]) -> None:
        """Fail those on which something can be found wrong while they are still in service."""

    def claim(self, subjects: Sequence[Subject]) -> list[Subject]:
        """Claim and look again. Returns those that were claimed. The others' statuses say why."""

    def withdraw(self, subjects: Sequence[Subject]) -> None:
        """They get no turn now, and are left as they were found."""
