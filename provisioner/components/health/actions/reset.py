"""Stop what keeps the GPUs open, reset them, and put back what the reset has lost."""

import time
from typing import List

from provisioner.components.fabric_manager import actions as fabric_manager
from provisioner.components.fabric_manager.probe import UNIT as FABRIC_MANAGER
from provisioner.components.gpus.probe import SMI_SECONDS
from provisioner.components.health.actions import gpu_settings, record
from provisioner.components.health.probe import kernel_log
from provisioner.components.imex.probe import UNIT as IMEX
from provisioner.remote import boot_unit, circumstances, evidence, gpu_users, journal
from provisioner.remote.detach import detached
from provisioner.remote.gpu_daemons import MONITORS, StoppedDaemons
from provisioner.remote.shell import Failure, Reply, change, run

RESET_SECONDS = 240
# In the order in which they start.
_DRIVERS_DAEMONS = ("nvidia-persistenced.service", FABRIC_MANAGER, "nvidia-powerd.service", IMEX)
_STOPPED = StoppedDaemons("health", (*_DRIVERS_DAEMONS, *MONITORS))
_CUT_OFF = "it was cut off"
_TRIES, _PAUSE_SECONDS = 3, 2


def reset(
    gpus: List[str], whole_node: bool, faults: record.Faults, last_reset: str, check: bool
) -> Reply:
    """With no GPUs, only start the daemons that an earlier reset left stopped.

    A reset that cannot be made is no failure. It is noted, and the next plan has a reboot.
    """
    # A rendered playbook can be run twice, or long after its plan.
    if record.last_reset(journal.load().get("health", {})) != last_reset:
        gpus = []
    diff = [f"~ start {unit}" for unit in _STOPPED.owed()]
    if gpus:
        diff.append("~ reset every GPU" if whole_node else f"~ reset GPU {', '.join(gpus)}")

    def work() -> None:
        if gpus:
            gpu_users.require_idle()
            _reset(gpus, whole_node, faults)
        else:
            _start_drivers_daemons()
            _STOPPED.start(MONITORS)
            _STOPPED.forget()

    return change(diff, check, lambda: detached(work))


def _reset(gpus: List[str], whole_node: bool, faults: record.Faults) -> None:
    boot_id = circumstances.boot_id()
    before = gpu_settings.read()
    affected = list(before) if whole_node else gpus
    with journal.editing() as edited:
        record.add_repair(record.of(edited), "reset", faults, boot_id, journal.now())
        record.note_error(record.of(edited), _CUT_OFF)
    error = _CUT_OFF
    try:
        _STOPPED.stop()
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
        _start_drivers_daemons()
        # As at a boot, the MIG instances and our settings come before the monitors.
        boot_unit.MIG.run_if_installed()
        # A GPU that was not reset has lost its settings too, while no daemon held it open.
        gpu_settings.restore(before)
        boot_unit.TUNING.run_if_installed()
        _STOPPED.start(MONITORS)
        _STOPPED.forget()


def _start_drivers_daemons() -> None:
    for unit in _DRIVERS_DAEMONS:
        _STOPPED.start([unit])
        if unit == FABRIC_MANAGER and unit in _STOPPED.owed():
            fabric_manager.await_ready()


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
