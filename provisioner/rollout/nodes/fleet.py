"""Which of the fleet's nodes are out of service, by the probe and by their schedulers."""

from collections.abc import Mapping, Sequence

from provisioner.inventory.model import Inventory
from provisioner.model.finding import Trait
from provisioner.rollout.nodes.verify import is_left_down
from provisioner.rollout.schedulers.protocol import Scheduler, Standing, Unreadable
from provisioner.rollout.slots import Candidate
from provisioner.status import Status

_CONTROL_UNITS = ("k0scontroller", "k3s", "rke2-server")


class Fleet:
    """Make it before anything is changed, since it remembers how the nodes were found."""

    def __init__(
        self, inventory: Inventory, schedulers: Sequence[Scheduler], statuses: Sequence[Status]
    ) -> None:
        self.error = ""  # why a scheduler could not be read just now
        self._inventory = inventory
        self._schedulers = schedulers
        self._statuses = statuses
        # What each scheduler said when it last answered.
        self._answers: list[Mapping[str, Standing]] = [{} for _ in schedulers]
        self._found_in_use = {s.name for s in statuses if s.facts and s.facts.may_be_serving}
        self._found_unknown = {s.name for s in statuses if not s.facts or s.shows(Trait.LOCKED)}

    def read(self) -> None:
        errors = []
        for index, scheduler in enumerate(self._schedulers):
            try:
                self._answers[index] = scheduler.read()
            except Unreadable as error:
                errors.append(str(error))
        self.error = "; ".join(errors)

    def serves(self, status: Status) -> bool:
        """Whether anyone could miss the node's GPUs."""
        is_scheduled = any(status.name in answer for answer in self._answers)
        return is_scheduled or status.name in self._found_in_use

    def candidate(self, status: Status) -> Candidate:
        kind = None
        if status.facts:
            models = tuple(gpu.device for gpu in status.facts.gpus.pci)
            kind = (status.facts.host.os, status.facts.host.machine, models)
        return Candidate(status.name, kind, self.serves(status))

    def left_down(self) -> set[str]:
        return {status.name for status in self._statuses if is_left_down(status)}

    def absent(self) -> set[str]:
        """The inventory's nodes that are out of service, or of which that cannot be ruled out."""
        unavailable = {name for name, standing in self._standings() if not standing.is_available}
        return self._found_unknown | (unavailable & self._inventory.nodes.keys())

    def control_plane(self) -> set[str]:
        labelled = {name for name, standing in self._standings() if standing.is_control_plane}
        return labelled | {status.name for status in self._statuses if _runs_control_plane(status)}

    def control_plane_down(self) -> set[str]:
        return {
            name
            for name, standing in self._standings()
            if standing.is_control_plane and not standing.is_ready
        }

    def _standings(self) -> list[tuple[str, Standing]]:
        return [pair for answer in self._answers for pair in answer.items()]


def _runs_control_plane(status: Status) -> bool:
    if not status.facts:
        return False
    units = status.facts.runtime.units
    return any(name in _CONTROL_UNITS and unit.active for name, unit in units.items())
