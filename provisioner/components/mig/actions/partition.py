"""Give GPUs their MIG layouts, now and for each boot."""

import copy
from typing import Any, Dict, List, Optional

from provisioner.components.gpus.probe import SMI_SECONDS
from provisioner.components.health.actions import gpu_settings
from provisioner.components.mig.actions import record
from provisioner.components.mig.probe import read_gpus
from provisioner.remote import gpu_users
from provisioner.remote.boot_unit import MIG
from provisioner.remote.detach import detached
from provisioner.remote.gpu_daemons import MONITORS, have_slurmd_list_the_gpus
from provisioner.remote.shell import Failure, Reply, change, run

Target = Dict[str, Any]  # the fields of a `GpuLayout`
_NOT_FOUND = 6  # nvidia-smi's exit code when there is no instance to destroy


def partition(gpus: List[Target], now: bool, check: bool) -> Reply:
    """Unless it is to be done `now`, only the record and the boot unit change.

    Either way, the monitors that an earlier change left stopped are started.
    """
    stored = record.load()
    updated = _updated(stored, gpus, now)
    found = _read() if now else {}
    due = [target for target in gpus if now and not _has_layout(target, found)]
    diff = [f"~ the MIG layout of GPU {target['gpu']}" for target in due]
    diff += MIG.diff(record.boot_script(updated))
    if not diff and updated != stored:
        diff.append(f"~ {record.FILE}")
    left_stopped = record.STOPPED.owed()
    diff += [f"~ start {unit}" for unit in left_stopped]

    def work() -> None:
        if due:
            gpu_users.require_idle()
        elif left_stopped:
            _start_monitors()
        record.save(updated)
        MIG.write(record.boot_script(updated))
        if due:
            _partition_unwatched(due, found)

    return change(diff, check, lambda: detached(work))


def _partition_unwatched(targets: List[Target], found: Reply) -> None:
    """No client may see a change of layout, and a change of mode can reset a GPU."""
    before = gpu_settings.read()
    try:
        record.STOPPED.stop()
        for target in targets:
            _partition(target, found[target["gpu"]])
    finally:
        gpu_settings.restore(before)
        _start_monitors()
        have_slurmd_list_the_gpus()


def _start_monitors() -> None:
    record.STOPPED.start(MONITORS)
    record.STOPPED.forget()


def _updated(stored: record.Record, targets: List[Target], now: bool) -> record.Record:
    result = copy.deepcopy(stored)
    for target in targets:
        gpu = target["gpu"]
        if target["is_ours"]:
            entry = result.setdefault(gpu, {"before": target["found"]})
            entry.update(layout=target["layout"], instances=target["instances"])
        elif now and gpu in result:
            # It is forgotten only once a probe has seen it back as it was.
            result[gpu]["instances"] = []
        else:
            result.pop(gpu, None)
    return result


def _read() -> Reply:
    reading = read_gpus()
    if not reading["gpus"]:
        raise Failure(f"the GPUs' MIG layouts could not be read: {reading['error']}")
    gpus: Reply = reading["gpus"]
    return gpus


def _state(gpu: str, found: Reply) -> Reply:
    if gpu not in found:
        raise Failure(f"nvidia-smi no longer lists GPU {gpu}")
    state: Reply = found[gpu]
    return state


def _has_layout(target: Target, found: Reply) -> bool:
    state = _state(target["gpu"], found)
    is_mode_settled = state["is_pending_on"] == (target["layout"] is not None)
    return bool(state["layout"] == target["layout"] and is_mode_settled)


def _partition(target: Target, state: Reply) -> None:
    gpu = target["gpu"]
    layout: Optional[Dict[str, int]] = target["layout"]
    if state["layout"] is not None and state["layout"] != layout:
        # The driver refuses to destroy an instance that is in use.
        for flag in ("-dci", "-dgi"):
            _smi(["mig", "-i", gpu, flag], allowed=_NOT_FOUND)
    is_on = layout is not None
    if (state["layout"] is not None, state["is_pending_on"]) != (is_on, is_on):
        # On Ampere, nvidia-smi resets the GPU. Where it cannot, it leaves the mode pending and
        # exits with 0, and the next plan has a reboot.
        _smi(["-i", gpu, "-mig", "1" if is_on else "0"])
        if _state(gpu, _read())["layout"] is None:
            return
    if is_on:
        # The boot's own script, so that a layout which works now will work then.
        done = run(["sh", "-c", record.script({gpu: target["instances"]})], MIG.seconds)
        if done.rc:
            raise Failure(f"the instances of GPU {gpu} could not be made: {done.tail(3)}")


def _smi(arguments: List[str], allowed: int = 0) -> None:
    done = run(["nvidia-smi", *arguments], 2 * SMI_SECONDS)
    if done.rc not in (0, allowed):
        raise Failure(f"nvidia-smi {' '.join(arguments)} failed: {done.tail(3)}")
