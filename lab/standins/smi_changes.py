"""What nvidia-smi changes: -r, -pm, -pl, -c, -e and -mig. Each function yields what it prints."""

import os
from collections.abc import Iterator

import faults
from gpu_state import Gpu, on_or_off
from machine import FABRIC, STALE_PARTITIONS, persistence_flag
from nvml import IN_USE, Refusal, jobs
from smi_listings import no_handle

_EARLY_END = "Terminating early due to previous errors."
_COMPUTE_MODES = {"0": "Default", "2": "Prohibited", "3": "Exclusive_Process"}
_SWITCH = {"0": False, "DISABLED": False, "1": True, "ENABLED": True}


def _require_access(gpus: dict[int, Gpu], what: str) -> None:
    for index, gpu in gpus.items():
        if gpu.is_lost:
            raise Refusal(255, no_handle(index, gpu))
        if os.geteuid() != 0:
            denied = f"Unable to {what} for GPU {gpu.bus_id}: Insufficient Permissions"
            raise Refusal(4, denied, _EARLY_END)


def _refuse_if_in_use(gpus: dict[int, Gpu], with_switches: bool) -> None:
    # From Hopper on, one GPU can be reset under Fabric Manager. The switches cannot.
    is_board_held = with_switches and FABRIC.exists()
    running = jobs()
    busy = [
        gpu for index, gpu in gpus.items() if is_board_held or gpu.is_persistent or index in running
    ]
    if busy:
        count = "1 device is" if len(busy) == 1 else f"{len(busy)} devices are"
        raise Refusal(
            255,
            "The following GPUs could not be reset:",
            *(f"  GPU {gpu.bus_id}: In use by another client" for gpu in busy),
            f"\n{count} currently being used by one or more other processes.",
        )


def reset(gpus: dict[int, Gpu], with_switches: bool) -> Iterator[str]:
    """The reset itself logs nothing. A fault that outlasts it may."""
    _require_access(gpus, "reset")
    for gpu in gpus.values():
        if gpu.has("no-reset"):
            raise Refusal(3, f"Resetting GPU {gpu.bus_id} is not supported.")
    _refuse_if_in_use(gpus, with_switches)
    slots = [gpu.slot for gpu in gpus.values()]
    faults.treat("reset", slots)
    faults.strike_again(slots)
    if with_switches:
        STALE_PARTITIONS.unlink(missing_ok=True)
    for gpu in gpus.values():
        gpu.restart()
        yield f"GPU {gpu.bus_id} was successfully reset."
    yield "All done."


def set_persistence(gpus: dict[int, Gpu], mode: str) -> Iterator[str]:
    if mode not in ("0", "1"):
        raise Refusal(2, f"Invalid persistence mode: {mode}")
    _require_access(gpus, "set persistence mode")
    for gpu in gpus.values():
        if mode == "1":
            if not gpu.is_persistent:
                persistence_flag(gpu.slot).touch()
            yield f"Enabled persistence mode for GPU {gpu.bus_id}."
        else:
            persistence_flag(gpu.slot).unlink(missing_ok=True)
            yield f"Disabled persistence mode for GPU {gpu.bus_id}."
    yield "All done."


def set_power_limit(gpus: dict[int, Gpu], limit: str) -> Iterator[str]:
    try:
        watts = float(limit)
    except ValueError:
        raise Refusal(2, f"Invalid power limit: {limit}") from None
    _require_access(gpus, "set the power limit")
    for gpu in gpus.values():
        least, most, before = gpu.model.least_watts, gpu.model.watts, gpu.power_limit
        if not least <= watts <= most:
            raise Refusal(
                2,
                f"Provided power limit {watts:.2f} W is not a valid power limit which should be "
                f"between {least:.2f} W and {most:.2f} W for GPU {gpu.bus_id}",
                _EARLY_END,
            )
        gpu.settings.set(power_limit=watts)
        yield f"Power limit for GPU {gpu.bus_id} was set to {watts:.2f} W from {before:.2f} W."
    yield "All done."


def set_compute_mode(gpus: dict[int, Gpu], asked: str) -> Iterator[str]:
    by_name = {name.upper(): name for name in _COMPUTE_MODES.values()}
    mode = (_COMPUTE_MODES | by_name).get(asked)
    if not mode:
        raise Refusal(2, f"Invalid compute mode: {asked}")
    _require_access(gpus, "set the compute mode")
    for gpu in gpus.values():
        if gpu.is_mig:
            unable = f"Unable to set the compute mode for GPU {gpu.bus_id}: Not Supported"
            raise Refusal(3, unable, _EARLY_END)
        gpu.settings.set(compute_mode=mode)
        yield f"Set compute mode to {mode.upper()} for GPU {gpu.bus_id}."
    yield "All done."


def set_ecc(gpus: dict[int, Gpu], asked: str) -> Iterator[str]:
    if asked not in _SWITCH:
        raise Refusal(2, f"Invalid ECC setting: {asked}")
    _require_access(gpus, "set the ECC mode")
    for gpu in gpus.values():
        gpu.modes.set(ecc=gpu.has_ecc)
        gpu.inforom.set(ecc=_SWITCH[asked])
        yield f"{on_or_off(_SWITCH[asked])} ECC support for GPU {gpu.bus_id}."
    yield "All done."
    yield "Reboot required."


def set_mig_mode(gpus: dict[int, Gpu], asked: str) -> Iterator[str]:
    if asked not in _SWITCH:
        raise Refusal(2, f"Invalid MIG mode: {asked}")
    _require_access(gpus, "set the MIG mode")
    is_on = _SWITCH[asked]
    verb = "enable" if is_on else "disable"
    for index, gpu in gpus.items():
        unable = f"Unable to {verb} MIG Mode for GPU {gpu.bus_id}"
        is_change, is_in_use = gpu.is_mig != is_on, index in jobs()
        if not gpu.model.has_mig:
            raise Refusal(3, f"{unable}: Not Supported", _EARLY_END)
        if is_change and (gpu.gpu_instances or (is_in_use and not gpu.keeps_mig_mode)):
            raise Refusal(IN_USE, f"{unable}: In use by another client", _EARLY_END)
        gpu.modes.set(mig=gpu.is_mig)
        (gpu.inforom if gpu.keeps_mig_mode else gpu.modes).set(pending_mig=is_on)
        if is_change and gpu.keeps_mig_mode and (is_in_use or gpu.has("no-reset")):
            cause = "In use by another client" if is_in_use else "Not Supported"
            yield f"Warning: MIG mode is in pending {verb} state for GPU {gpu.bus_id}:{cause}"
            continue
        if is_change and gpu.keeps_mig_mode:
            gpu.restart()
        gpu.modes.set(mig=is_on)
        yield f"{on_or_off(is_on)} MIG Mode for GPU {gpu.bus_id}"
    yield "All done."
