"""Which of the fleet's nodes are out of service, by the probe and by the cluster."""

from collections.abc import Sequence

from provisioner.cluster.client.errors import ClusterError
from provisioner.cluster.client.fields import is_available, is_ready
from provisioner.cluster.client.live import Live
from provisioner.cluster.client.tools import Tools
from provisioner.cluster.merge import Document
from provisioner.inventory.model import Inventory
from provisioner.rollout.schedulers import kubernetes as drain
from provisioner.rollout.slots import Candidate
from provisioner.status import Status

_CONTROL_UNITS = ("k0scontroller", "k3s", "rke2-server")


class Fleet:
    def __init__(self, inventory: Inventory, statuses: Sequence[Status]) -> None:
        self.tools = Tools(inventory.cluster) if inventory.cluster else None
        self.error = ""  # why the cluster could not be read
        self._statuses = statuses
        self._names = {node.node_name: node.name for node in inventory.nodes.values()}
        self._items: dict[str, Document] = {}
        # As they were found, before this run gave them a driver.
        self._in_use = {s.name for s in statuses if s.facts and s.facts.may_be_serving}
        self._silent = {
            s.name for s in statuses if not s.facts or any(f.id == "lock.held" for f in s.findings)
        }

    def read(self) -> None:
        try:
            found = Live(self.tools).nodes if self.tools else {}
            self._items = {
                self._names.get(name, f"Node {name}"): item for name, item in found.items()
            }
            self.error = ""
        except ClusterError as error:
            self.error = str(error)

    def has_joined(self, status: Status) -> bool:
        return status.name in self._items

    def serves(self, status: Status) -> bool:
        return status.name in self._in_use or self.has_joined(status)

    def candidate(self, status: Status) -> Candidate:
        facts = status.facts
        kind = facts and (
            facts.host.os,
            facts.host.machine,
            tuple(gpu.device for gpu in facts.gpus.pci),
        )
        return Candidate(status.name, kind, self.serves(status))

    def absent(self) -> set[str]:
        ours = {*self._names.values()}
        return self._silent | {
            n for n, item in self._items.items() if n in ours and not is_available(item)
        }

    def control_plane(self) -> set[str]:
        labelled = {name for name, item in self._items.items() if drain.is_control_plane(item)}
        return labelled | {
            status.name
            for status in self._statuses
            for name, unit in (status.facts.runtime.units.items() if status.facts else ())
            if name in _CONTROL_UNITS and unit.active
        }

    def control_plane_down(self) -> set[str]:
        items = self._items.items()
        return {name for name, item in items if drain.is_control_plane(item) and not is_ready(item)}
