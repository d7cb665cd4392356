"""One Slurm cluster as a scheduler. docs/slurm.md has the rules that it keeps."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from provisioner.clock import Clock
from provisioner.components.node import Node
from provisioner.engine.protocol import Caller
from provisioner.inventory.model import Inventory
from provisioner.rollout.schedulers import slurm_drains as drains
from provisioner.rollout.schedulers import slurm_quarantine as quarantine
from provisioner.rollout.schedulers.protocol import (
    CurrentTurn,
    Handover,
    Owed,
    Standing,
    Unreadable,
    Workload,
)
from provisioner.rollout.schedulers.slurm_client import (
    ClusterClient,
    NodeClient,
    SlurmError,
    name_in_slurm,
)
from provisioner.rollout.schedulers.slurm_handover import SlurmHandover, workload_of
from provisioner.rollout.schedulers.slurm_text import SlurmNode


def clusters(inventory: Inventory) -> list[list[Node]]:
    """The nodes of each Slurm cluster in the inventory that has any in service."""
    members: dict[object, list[Node]] = {}
    for node in inventory.nodes.values():
        if node.slurm and node.managed:
            members.setdefault(node.slurm.cluster_key, []).append(node)
    return [nodes for nodes in members.values() if not all(node.out_of_service for node in nodes)]


class SlurmScheduler:
    def __init__(
        self, inventory: Inventory, members: Sequence[Node], caller: Caller, clock: Clock
    ) -> None:
        self.quarantines = quarantine.SlurmQuarantines(caller, clock)
        self._inventory = inventory
        self._slurm_names = {node.name: name_in_slurm(node) for node in members}
        self._client = ClusterClient([n for n in members if not n.out_of_service], caller)
        self._caller = caller
        self._clock = clock
        self._seen: dict[str, SlurmNode] = {}  # by their names in the inventory

    def read(self) -> Mapping[str, Standing]:
        with self._reading():
            found = self._client.nodes()
        names = self._slurm_names
        self._seen = {name: found[names[name]] for name in names if names[name] in found}
        return {
            name: _standing(self._seen[name]) if name in self._seen else _unknown(names[name])
            for name in names
        }

    def workloads(self) -> Mapping[str, Workload]:
        with self._reading():
            jobs = self._client.jobs()
        return {name: workload_of(jobs.get(own, ())) for name, own in self._slurm_names.items()}

    def handover(self, node: Node, turn: CurrentTurn) -> Handover:
        if node.name not in self._seen:
            return _NoPart()
        client, timeout = (
            NodeClient(node, self._caller),
            self._inventory.rollout_of(node).drain.timeout,
        )
        return SlurmHandover(client, self._seen[node.name], timeout, self._clock, turn)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except SlurmError as error:
            raise Unreadable(str(error), frozenset(self._slurm_names)) from error


class _NoPart:
    """The handover of a node that is not in this cluster."""

    def will_owe(self, boot_id: str | None) -> Owed:
        return {}

    def take_out(self) -> None:
        pass

    def confirm_out(self) -> None:
        pass

    def await_ready(self, boot_id: str | None, was_changed: bool) -> bool:
        return False

    def put_back(self) -> bool:
        return False


def _standing(seen: SlurmNode) -> Standing:
    is_closed = seen.is_drained or seen.is_down
    is_for_remediate = drains.quarantine_of(seen) or drains.reserved_by(seen)
    is_anothers_drain = seen.is_drained and not (is_for_remediate or drains.is_of_a_turn(seen))
    return Standing(
        is_ready=seen.is_registered,
        is_available=seen.is_registered and not is_closed,
        why_closed=f"Slurm has it as {seen.described}"
        if is_closed and not is_for_remediate
        else None,
        drained_at=seen.reason_given if is_anothers_drain else None,
        is_with_another_controller=drains.is_to_be_rebooted(seen),
        obstacle=drains.slurms_own_plan(seen),
        quarantine=drains.quarantine_of(seen),
        reserved_by=drains.reserved_by(seen),
        obstacle_to_quarantine=quarantine.obstacle(seen),
    )


def _unknown(slurm_name: str) -> Standing:
    cause = (
        f"Slurm has no node named {slurm_name}. Set slurm.node_name if it has another name there, "
        "slurm.cluster if it is in a second cluster, or `slurm: false` if it is in none"
    )
    return Standing(why_unknown=cause, obstacle_to_quarantine=cause)
