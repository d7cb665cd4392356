"""All that the loop knows of how nodes are reached."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from provisioner.components.node import Node
from provisioner.engine.calls import BeginPass, Call
from provisioner.engine.events import Outcome
from provisioner.model.fix import Fix
from provisioner.model.secrets import Secret


class Cancelled(BaseException):
    """The run was told to stop."""


@dataclass(frozen=True)
class Pass:
    """One round of changes to a node, recorded in its journal and followed by the probe."""

    run: str  # the token of the lock
    begin: BeginPass
    fixes: Sequence[Fix]
    mok_password: Secret | None = None  # for a reboot that enrolls a key
    only_if_idle: Sequence[str] = ()  # the steps that the node refuses while a job has a GPU


class Caller(Protocol):
    """Enough to probe nodes and to plan for them."""

    def call(self, calls: Mapping[Node, Call]) -> dict[str, Outcome]:
        """Make one kind of call on all these nodes. The outcomes are by node name."""


class Engine(Caller, Protocol):
    """Any thread may use it."""

    forks: int  # how many nodes one call reaches at once
    cancel: threading.Event  # while it is set, all work raises `Cancelled`

    def change(
        self,
        passes: Mapping[Node, Pass],
        on_step: Callable[[str, str], None],
        give_up: Callable[[], bool],
    ) -> dict[str, Outcome]:
        """`on_step` is told a node's name and a fix's step. `give_up` can end the wait early."""

    def reap(self) -> None:
        """End whatever processes cancelled work has left."""
