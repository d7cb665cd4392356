"""A quarantine in Slurm: a drain, with a reason of its own. See docs/formats.md."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from provisioner.clock import Clock
from provisioner.components.node import Node
from provisioner.engine.events import Failure
from provisioner.engine.protocol import Caller
from provisioner.rollout.schedulers import slurm_drains as drains
from provisioner.rollout.schedulers.protocol import Blocked, StepFailed
from provisioner.rollout.schedulers.slurm_client import NodeClient, SlurmError
from provisioner.rollout.schedulers.slurm_text import SlurmNode


def obstacle(seen: SlurmNode) -> str | None:
    """Why no quarantine may begin. It never takes over a drain that is there already."""
    if drains.is_of_a_turn(seen):
        return "its turn has drained it already"
    if drains.quarantine_of(seen):
        return "another run has just quarantined it"
    if (seen.is_drained or seen.is_down) and not drains.reserved_by(seen):
        return f"Slurm has it as {seen.described} already"
    return drains.slurms_own_plan(seen)


@dataclass(frozen=True)
class SlurmQuarantines:
    caller: Caller
    clock: Clock
    way_back_by_hand = "scontrol update NodeName=NAME State=RESUME"

    def reserve(self, node: Node, run: str) -> None:
        """Slurm has no place for a note on an open node, so a reservation is a drain too."""
        with self._client(node) as client:
            if cause := obstacle(client.look()):
                raise Blocked(cause)
            client.drain(drains.for_reservation(run))

    def begin(self, node: Node, run: str, reason: str, owner: str) -> None:
        with self._client(node) as client:
            seen = client.look()
            if drains.reserved_by(seen) != run:
                raise Blocked(obstacle(seen) or "another run of `remediate` is at work on it")
            client.drain(drains.for_quarantine(reason, self.clock.now()))

    def end(self, node: Node) -> None:
        with self._client(node) as client:
            seen = client.look()
            if not drains.quarantine_of(seen):
                raise Blocked("someone has just changed its drain")
            if plan := drains.slurms_own_plan(seen):
                raise Blocked(plan)
            if not seen.is_registered:
                raise Blocked(f"slurmd has not registered: Slurm has it as {seen.described}")
            client.resume(seen)

    def tidy_up(self, node: Node) -> None:
        with self._client(node) as client:
            seen = client.look()
            if drains.reserved_by(seen):
                client.resume(seen)

    @contextmanager
    def _client(self, node: Node) -> Iterator[NodeClient]:
        try:
            yield NodeClient(node, self.caller)
        except SlurmError as error:
            raise StepFailed(Failure("reach Slurm", str(error))) from error
