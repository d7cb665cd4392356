"""What NVIDIA's tools do first: find the library, the driver and the GPUs that it has started."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

import devices
import faults
from gpu_state import Gpu
from machine import NO_FIRMWARE, hardware, loaded_version, output

_DAEMONS = ("nvidia-persiste", "nv-fabricmanage")  # the kernel keeps 15 characters of a name
IN_USE = 19  # NVML's code, which nvidia-smi exits with


class Refusal(Exception):
    """What nvidia-smi prints, and its exit code."""

    def __init__(self, code: int, *lines: str) -> None:
        super().__init__("\n".join(lines))
        self.code = code


def _library_version() -> str | None:
    found = re.search(r"libnvidia-ml\.so\.1 .*=> (\S+)", output("/sbin/ldconfig", "-p"))
    return os.path.realpath(found[1]).split(".so.")[1] if found else None


def driver_version() -> str:
    driver, library = loaded_version(), _library_version()
    if library is None:
        raise Refusal(12, "NVIDIA-SMI couldn't find libnvidia-ml.so library in your system.")
    if driver is None:
        raise Refusal(
            9, "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver."
        )
    if library != driver:
        raise Refusal(
            18,
            "Failed to initialize NVML: Driver/library version mismatch",
            f"NVML library version: {'.'.join(library.split('.')[:2])}",
        )
    return driver


def _is_the_drivers(gpu: Gpu) -> bool:
    """It is on the bus, and not passed through."""
    device = f"/sys/bus/pci/devices/{gpu.address}"
    return os.path.exists(device) and "vfio" not in os.path.realpath(f"{device}/driver")


def started_gpus() -> list[Gpu]:
    """A GPU's place in this list is its index."""
    while Path("/etc/lab/wedged").exists():
        time.sleep(1)
    machine, known_faults = hardware(), faults.load()
    is_open = "Open" in Path("/proc/driver/nvidia/version").read_text()
    usable = range(0x1E02, 0x10000) if is_open else range(0x2900)
    fitted = [
        Gpu(slot, described, machine.get("switches", ""), known_faults)
        for slot, described in enumerate(machine["gpus"])
    ]
    gpus = [gpu for gpu in fitted if int(gpu.device, 16) in usable and _is_the_drivers(gpu)]
    if not gpus or NO_FIRMWARE.exists():
        raise Refusal(6, "No devices were found")

    # Like the real library, it makes the nodes that it needs if root runs it.
    for name in ("nvidiactl", *(f"nvidia{index}" for index in range(len(gpus)))):
        if os.geteuid() == 0 and not Path("/dev", name).exists():
            devices.make_node(name)
    return gpus


def jobs() -> dict[int, dict[int, str]]:
    """By GPU index, the id and name of each process, but NVIDIA's daemons, that has it open."""
    found: dict[int, dict[int, str]] = {}
    for pid in filter(str.isdecimal, os.listdir("/proc")):
        # A process can end, or close a file, while it is looked at.
        with suppress(OSError):
            for descriptor in os.listdir(f"/proc/{pid}/fd"):
                with suppress(OSError):
                    index = os.readlink(f"/proc/{pid}/fd/{descriptor}").removeprefix("/dev/nvidia")
                    if index.isdecimal():
                        name = Path(f"/proc/{pid}/comm").read_text(errors="replace").strip()
                        if name not in _DAEMONS:
                            found.setdefault(int(index), {})[int(pid)] = name
    return found
