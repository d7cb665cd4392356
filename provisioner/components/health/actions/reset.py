"""Stop what keeps the GPUs open, reset them, and put back what the reset has lost."""

import time
from contextlib import contextmanager
from typing import Dict, Iterator, List, Sequence

from provisioner.components.fabric_manager import actions as fabric_manager
from provisioner.components.fabric_manager.probe import UNIT as FABRIC_MANAGER
from provisioner.components.gpus.probe import SMI_SECONDS
from provisioner.components.health.actions import record
from provisioner.components.health.probe import kernel_log, smi
from provisioner.remote import boot_unit, circumstances, evidence, gpu_users, journal
from provisioner.remote.detach import detached
from provisioner.remote.shell import Failure, Reply, change, must, run
from provisioner.remote.units import show

RESET_SECONDS = 240
# In the order in which they start.
_DRIVERS_DAEMONS = ("nvidia-persistenced.service", FABRIC_MANAGER, "nvidia-powerd.service")
_MONITORS = (
    "nvidia-dcgm.service",
    "dcgm.service",
    "nvidia-dcgm-exporter.service",
    "dcgm-exporter.service",
    "nvsm.service",
)
_DAEMONS = (*_DRIVERS_DAEMONS, *_MONITORS)
_CUT_OFF = "it was cut off"
_TRIES, _PAUSE_SECONDS = 3, 2
# What a reset loses, by its path in nvidia-smi's XML, with the flag that sets it.
_SETTINGS = {
    "persistence_mode": "-pm",
    "compute_mode": "-c",
    "gpu_power_readings/current_power_limit": "-pl",
    "power_readings/power_limit": "-pl",
}


def reset(
    gpus: List[str], whole_node: bool, faults: record.Faults, last_reset: str, check: bool
) -> Reply:
    """With no GPUs, only start the daemons that an earlier reset left stopped.

    A reset that cannot be made is no failure. It is noted, and the next plan has a reboot.
    """
    # A rendered playbook can be run twice, or long after its plan.
    if record.last_reset(journal.load().get("health", {})) != last_reset:
        gpus = []
    diff = [f"~ start {unit}" for unit in _owed_units()]
    if gpus:
        diff.append("~ reset every GPU" if whole_node else f"~ reset GPU {', '.join(gpus)}")

    def work() -> None:
        if gpus:
            gpu_users.require_idle()
            _reset(gpus, whole_node, faults)
        else:
            _start_daemons()

    return change(diff, check, lambda: detached(work))


def _reset(gpus: List[str], whole_node: bool, faults: record.Faults) -> None:
    boot_id = circumstances.boot_id()
    before = _settings()
    affected = list(before) if whole_node else gpus
    active = _owe_start_of(_DAEMONS)
    with journal.editing() as edited:
        record.add_repair(record.of(edited), "reset", faults, boot_id, journal.now())
        record.note_error(record.of(edited), _CUT_OFF)
    error = _CUT_OFF
    try:
        for unit in reversed(active):
            must(["systemctl", "stop", unit], 120)
        # The mode holds a GPU even without its daemon, if someone has set it by hand.
        for address in affected:
            run(["nvidia-smi", "-i", address, "-pm", "0"], SMI_SECONDS)
        # A line that is logged during the reset may be the fault coming back, so it still counts.
        stamps = [event["stamp"] for event in kernel_log.collect()["events"]]
        error = _ask_driver([] if whole_node else ["-i", ",".join(gpus)])
    except Failure as failure:
        error = _one_line(str(failure))
    finally:
        with journal.editing() as edited:
            record.note_error(record.of(edited), error)
            if not error:
                devices = [record.EVERY_DEVICE] if whole_node else gpus
                record.clear_log(record.of(edited), devices, boot_id, stamps)
        _start(_DRIVERS_DAEMONS)
        # As at a boot, the MIG instances and our settings come before the monitors.
        boot_unit.MIG.run_if_installed()
        # A GPU that was not reset has lost its settings too, while no daemon held it open.
        _restore(before)
        boot_unit.TUNING.run_if_installed()
        _start_daemons(_MONITORS)


@contextmanager
def monitors_stopped() -> Iterator[None]:
    """For a change of MIG layout, which no client may see, and which can reset a GPU."""
    before = _settings()
    try:
        for unit in reversed(_owe_start_of(_MONITORS)):
            must(["systemctl", "stop", unit], 120)
        yield
    finally:
        _start_daemons()
        _restore(before)


def _owe_start_of(units: Sequence[str]) -> List[str]:
    """Those of the units that run. The journal notes them, in case this process is killed."""
    states = show(units)
    active = [unit for unit in units if states.get(unit, {}).get("ActiveState") == "active"]
    owed = {*active, *_owed_units()}
    with journal.editing() as edited:
        record.of(edited)["stopped_units"] = {
            "boot_id": circumstances.boot_id(),
            "units": [unit for unit in _DAEMONS if unit in owed],
        }
    return active


def _ask_driver(selection: List[str]) -> str:
    """Returns why the reset failed, if it did."""
    for _ in range(_TRIES):
        done = run(["nvidia-smi", "-r", *selection], RESET_SECONDS)
        # Any other nvidia-smi, such as a monitor's, is a client for as long as it runs.
        if "in use" not in done.tail().lower():
            break
        time.sleep(_PAUSE_SECONDS)
    if done.rc == 0:
        return ""
    return _one_line(done.out + done.err) or f"exit code {done.rc}"


def _one_line(text: str) -> str:
    return " ".join(evidence.quoted(text.strip().splitlines()[:2]))


def _owed_units() -> List[str]:
    """A boot starts them anyway."""
    stopped = journal.load().get("health", {}).get("stopped_units") or {}
    return stopped["units"] if stopped.get("boot_id") == circumstances.boot_id() else []


def _start_daemons(remaining: Sequence[str] = _DAEMONS) -> None:
    _start(remaining)
    with journal.editing() as edited:
        record.of(edited).pop("stopped_units", None)


def _start(units: Sequence[str]) -> None:
    """One that fails on a sick GPU must not stop the ladder, so the probe is left to judge."""
    for unit in (unit for unit in _owed_units() if unit in units):
        run(["systemctl", "reset-failed", unit])
        run(["systemctl", "start", unit], 120)
        if unit == FABRIC_MANAGER:
            fabric_manager.await_ready()


def _settings() -> Dict[str, smi.Values]:
    gpus: Dict[str, smi.Values] = smi.collect().get("gpus", {})
    return gpus


def _restore(before: Dict[str, smi.Values]) -> None:
    after = _settings()
    for address in before.keys() & after.keys():
        for path, flag in _SETTINGS.items():
            value = before[address].get(path)
            if value and value != after[address].get(path):
                run(["nvidia-smi", "-i", address, flag, _as_argument(value)], SMI_SECONDS)


def _as_argument(value: str) -> str:
    if value in ("Enabled", "Disabled"):
        return "1" if value == "Enabled" else "0"
    if value.endswith(" W"):
        return value.split()[0]
    return value.upper()  # a compute mode, such as Exclusive_Process
