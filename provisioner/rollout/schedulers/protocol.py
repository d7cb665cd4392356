"""All that the loop knows of schedulers.

A node can be under several at once. A turn takes each step of `Handover` with every one of them,
in the order of configured.py, before it goes on to the next step.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol

from provisioner.components.host.facts import Lock
from provisioner.components.node import Node
from provisioner.engine.events import Failure

# What is owed to a node that is out of service: the journal's `turn`, in docs/formats.md.
# Each scheduler has its own keys in it.
Owed = Mapping[str, Any]


class Unreadable(Exception):
    """The scheduler cannot say how its nodes stand."""

    def __init__(self, message: str, nodes: frozenset[str] | None = None) -> None:
        """`nodes` are its own, if the inventory names them. Else any node may be one of them."""
        super().__init__(message)
        self.nodes = nodes


class Blocked(Exception):
    """The node cannot be taken out of service now. It is returned unchanged, and waits."""


class StepFailed(Exception):
    """Fails the node and ends its turn. What is owed stays in the journal, for the next run."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.cause)
        self.failure = failure


@dataclass(frozen=True)
class Claim:
    """A turn that is recorded with the scheduler, and not in the node's journal."""

    lock: Lock | None  # while a run is at work on it
    owed: Owed
    has_failed: bool = False

    def is_of(self, run: str) -> bool:
        return self.lock is not None and self.lock.token == run


@dataclass(frozen=True)
class Quarantine:
    """The scheduler's record that `remediate` has closed a node to new work."""

    reason: str
    since: str
    is_in_force: bool  # False once someone has opened the node, even if it was closed again


@dataclass(frozen=True)
class Standing:
    """One node, as its scheduler sees it."""

    is_ready: bool = True  # it is up
    is_available: bool = True  # it is up, and is given new work
    is_control_plane: bool = False
    claim: Claim | None = None
    is_with_another_controller: bool = False  # some other program has it out of service
    obstacle: str | None = None  # why no turn may begin on it now
    quarantine: Quarantine | None = None
    reserved_by: str | None = None  # the token of a run that is about to quarantine it
    obstacle_to_quarantine: str | None = None  # why none may begin now
    why_closed: str | None = None  # it is given no work, and no run of this tool will change that
    drained_at: datetime | None = None  # when someone else drained it, if that is recorded
    why_unknown: str | None = None  # the inventory puts it under a scheduler that does not have it

    @property
    def is_quarantined(self) -> bool:
        return self.quarantine is not None and self.quarantine.is_in_force


@dataclass(frozen=True)
class Workload:
    """What a drain of one node would have to wait for, or to evict."""

    jobs: int = 0
    due_to_end: datetime | None = None  # the last of them, if all have a time limit


class CurrentTurn(Protocol):
    """What a scheduler may ask of the turn that it takes part in."""

    owner: str  # who runs it, for the note on a cordon
    reason: str  # the text of --reason, or empty, for the same note
    owed: Owed

    def show(self, activity: str) -> None:
        """Tell the user what the node is doing."""

    def keep_alive(self) -> None:
        """Call it often while waiting. It renews the node's lock, and raises to end the wait."""

    def wait_for_jobs(self, seconds: int) -> None:
        """Pause in a drain that only waits, and so may take weeks. It keeps the turn alive.

        It raises `Blocked` once the node should be given back: its window has closed, the run was
        told to stop, or the rest of its unit cannot be changed anyway.
        """

    def confirm_fit(self) -> None:
        """Call it before each new try to hand the node back. It raises if that must stay out."""

    def record(self, owed: Owed) -> None:
        """Replace what the node's journal says is owed."""


class Handover(Protocol):
    """One scheduler's part in one node's turn. Each step must be safe to take again.

    A turn that only finishes an earlier run's takes just the last two steps.
    """

    def will_owe(self, boot_id: str | None) -> Owed:
        """What to journal before `take_out`: nothing, if there is nothing to do for this node."""

    def take_out(self) -> None:
        """Stop new work, and wait until the node's work has left. It may raise `Blocked`."""

    def confirm_out(self) -> None:
        """After a wait since `take_out`: raise `Blocked` if the node may have work again."""

    def await_ready(self, boot_id: str | None, was_changed: bool) -> bool:
        """Wait until the node could work as it did before. Returns whether there was a wait."""

    def put_back(self) -> bool:
        """Undo what this tool did in `take_out`, in any run, and nothing that others did.

        Returns whether it gave something the chance to work on the node, as a hook may.
        """


class Quarantines(Protocol):
    """Closes nodes to new work between runs. Their running work is never touched.

    Each method changes a node in one step or not at all. It raises `Blocked` if the node's state
    forbids that, and `StepFailed` if the scheduler does not take the change.
    """

    @property
    def way_back_by_hand(self) -> str:
        """The command with which a person ends a quarantine."""

    def reserve(self, node: Node, run: str) -> None:
        """Show other runs that this one is about to quarantine the node. It may stay open."""

    def begin(self, node: Node, run: str, reason: str, owner: str) -> None:
        """Close the node, provided that its reservation is still this run's."""

    def end(self, node: Node) -> None:
        """Open the node, provided that only the quarantine keeps it closed."""

    def tidy_up(self, node: Node) -> None:
        """Remove its reservation, and the record of a quarantine that is no longer in force."""


class Scheduler(Protocol):
    @property
    def quarantines(self) -> Quarantines | None:
        """None if it has no means of keeping a node in quarantine."""

    def read(self) -> Mapping[str, Standing]:
        """Its nodes, by their names in the inventory. It may raise `Unreadable`.

        A node that is not in the inventory gets a name that no node there could have.
        """

    def workloads(self) -> Mapping[str, Workload]:
        """For choosing the idle nodes first. It may raise `Unreadable`, and leave nodes out."""

    def handover(self, node: Node, turn: CurrentTurn) -> Handover:
        """It goes by the last `read`, and does no I/O. The result is used in another thread."""
