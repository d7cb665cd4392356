"""What nvidia-smi changes: -r, -pm and -pl. Each function yields the lines that it prints."""

import os
from collections.abc import Iterator

import faults
from gpu_state import Gpu
from machine import FABRIC, STALE_PARTITIONS, persistence_flag, power_limit_file
from nvml import Refusal, jobs
from smi_listings import no_handle

_EARLY_END = "Terminating early due to previous errors."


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
        power_limit_file(gpu.slot).unlink(missing_ok=True)
        yield f"GPU {gpu.bus_id} was successfully reset."
    yield "All done."


def set_persistence(gpus: dict[int, Gpu], mode: str) -> Iterator[str]:
    if mode not in ("0", "1"):
        raise Refusal(2, f"Invalid persistence mode: {mode}")
    _require_access(gpus, "set persistence mode")
    for gpu in gpus.values():
        if mode == "1":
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
        power_limit_file(gpu.slot).write_text(str(watts))
        yield f"Power limit for GPU {gpu.bus_id} was set to {watts:.2f} W from {before:.2f} W."
    yield "All done."
