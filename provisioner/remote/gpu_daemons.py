"""Stop the daemons that keep the GPUs open, and see that they are started again."""

from typing import List, Sequence

from provisioner.remote import circumstances, dcgm_names, journal
from provisioner.remote.shell import must, run
from provisioner.remote.units import show

# In the order in which they start.
MONITORS = (*dcgm_names.UNITS, "nvsm.service")
_SECONDS = 120


def have_slurmd_list_the_gpus() -> None:
    """It lists them only when it starts. Its jobs outlast a restart, and a stopped one stays so."""
    run(["systemctl", "try-restart", "slurmd.service"], _SECONDS)


class StoppedDaemons:
    """The journal notes them under `section`, so that a run after a kill can start them.

    `units` are all that may be stopped, in the order in which they start.
    """

    def __init__(self, section: str, units: Sequence[str]) -> None:
        self._section = section
        self._units = units

    def owed(self) -> List[str]:
        """Those of an earlier boot do not count, since a boot starts them anyway."""
        noted = journal.load().get(self._section, {}).get("stopped_units")
        is_of_this_boot = noted and noted.get("boot_id") == circumstances.boot_id()
        return list(noted["units"]) if is_of_this_boot else []

    def stop(self) -> None:
        states = show(self._units)
        active = [unit for unit in states if states[unit]["ActiveState"] == "active"]
        owed = {*active, *self.owed()}
        with journal.editing() as edited:
            edited.setdefault(self._section, {})["stopped_units"] = {
                "version": 1,
                "boot_id": circumstances.boot_id(),
                "units": [unit for unit in self._units if unit in owed],
            }
        for unit in reversed(self._units):
            if unit in active:
                must(["systemctl", "stop", unit], _SECONDS)

    def start(self, units: Sequence[str]) -> None:
        """One that fails on a sick GPU must not stop the others, so the probe is left to judge."""
        for unit in self.owed():
            if unit in units:
                run(["systemctl", "reset-failed", unit])
                run(["systemctl", "start", unit], _SECONDS)

    def forget(self) -> None:
        with journal.editing() as edited:
            section = edited.get(self._section, {})
            section.pop("stopped_units", None)
            if not section:
                edited.pop(self._section, None)
