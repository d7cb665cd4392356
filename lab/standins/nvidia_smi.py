#!/usr/bin/python3 -B
"""nvidia-smi, answering from the loaded module, the installed library and the hardware."""

import os
import re
import sys
import time
from pathlib import Path
from typing import Any

import devices
from machine import (
    FABRIC,
    NO_FIRMWARE,
    PERSISTENCE,
    STALE_PARTITIONS,
    hardware,
    loaded_version,
    output,
)

CUDA = {470: "11.4", 535: "12.2", 550: "12.4", 570: "12.8", 580: "13.0", 595: "13.2", 610: "13.3"}


def library_version() -> str | None:
    found = re.search(r"libnvidia-ml\.so\.1 .*=> (\S+)", output("/sbin/ldconfig", "-p"))
    return os.path.realpath(found[1]).split(".so.")[1] if found else None


def fabric() -> dict[str, str]:
    state, status = "Completed", "Success"
    if not hardware().get("switches"):
        state = status = "[N/A]"
    elif not FABRIC.exists() or FABRIC.read_text() != "0":
        state, status = "In Progress", "[N/A]"
    elif STALE_PARTITIONS.exists():
        status = "Insufficient Resources"
    return {"fabric.state": state, "fabric.status": status}


def reset() -> int:
    if "/dev/nvidia" in output("sh", "-c", "ls -l /proc/[0-9]*/fd"):
        print("The following GPUs could not be reset:\n  GPU 0: In use by another client")
        return 255
    STALE_PARTITIONS.unlink(missing_ok=True)
    print("All done.")
    return 0


def is_passed_through(gpu: dict[str, Any]) -> bool:
    return "vfio" in os.path.realpath(f"/sys/bus/pci/devices/{gpu['address']}/driver")


def mig_mode(gpu: dict[str, Any]) -> str:
    """A GPU's `mig` in the hardware's file lists its instances, if it is in that mode."""
    if "mig" in gpu:
        return "Enabled"
    return "Disabled" if gpu["device"].startswith(("20", "23", "29", "2b")) else "[N/A]"


def query(gpus: list[dict[str, Any]], driver: str, fields: list[str], header: bool) -> int:
    lines = [", ".join(fields)] if header else []
    for index, gpu in enumerate(gpus):
        values = {
            "index": str(index),
            "name": gpu["name"],
            "uuid": f"GPU-00000000-0000-0000-0000-{index:012}",
            "pci.bus_id": "0000" + gpu["address"].upper(),
            "driver_version": driver,
            "compute_cap": gpu["compute_cap"],
            "persistence_mode": "Enabled" if PERSISTENCE.exists() else "Disabled",
            "mig.mode.current": mig_mode(gpu),
            "compute_mode": gpu.get("compute_mode", "Default"),
            **fabric(),
        }
        if int(driver.split(".")[0]) <= 470:
            del values["compute_cap"]
        if unknown := [field for field in fields if field not in values]:
            print(f'Field "{unknown[0]}" is not a valid field to query.')
            return 2
        lost = f"Unable to determine the device handle for GPU{index}: {gpu['address'].upper()}"
        row = ", ".join(values[field] for field in fields)
        lines.append(f"{lost}: Unknown Error" if gpu.get("lost") else row)
    print("\n".join(lines))
    return 0


def peer_to_peer(count: int, peers: int) -> None:
    print(" \t\x1b[4m" + "".join(f"GPU{n}\t" for n in range(count)) + "\x1b[0m")
    for row in range(count):
        cells = ["OK" if row // peers == column // peers else "NS" for column in range(count)]
        cells[row] = "X"
        print(f" GPU{row}\t" + "".join(f"{cell}\t" for cell in cells))
    print("\nLegend:\n\n  X    = Self\n  OK   = Status Ok\n  NS   = Not supported")


def banner(driver: str) -> None:
    branch = int(driver.split(".")[0])
    names = (
        ("KMD Version", "CUDA UMD Version") if branch >= 610 else ("Driver Version", "CUDA Version")
    )
    print(f"| NVIDIA-SMI {driver}    {names[0]}: {driver}    {names[1]}: {CUDA[branch]}    |")


def main(argv: list[str]) -> int:
    machine, driver, library = hardware(), loaded_version(), library_version()
    if library is None:
        print("NVIDIA-SMI couldn't find libnvidia-ml.so library in your system.")
        return 12
    if driver is None:
        print("NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.")
        return 9
    if library != driver:
        print("Failed to initialize NVML: Driver/library version mismatch")
        print(f"NVML library version: {'.'.join(library.split('.')[:2])}")
        return 18
    while Path("/etc/lab/wedged").exists():
        time.sleep(1)
    is_open = "Open" in Path("/proc/driver/nvidia/version").read_text()
    usable = range(0x1E02, 0x10000) if is_open else range(0x2900)
    gpus = [gpu for gpu in machine["gpus"] if int(gpu["device"], 16) in usable]
    gpus = [gpu for gpu in gpus if not is_passed_through(gpu)]
    if not gpus or NO_FIRMWARE.exists():
        print("No devices were found")
        return 6

    # Like the real one, it makes the nodes that it needs if root runs it.
    for name in ("nvidiactl", *(f"nvidia{index}" for index in range(len(gpus)))):
        if os.geteuid() == 0 and not Path("/dev", name).exists():
            devices.make_node(name)

    options = dict(word.partition("=")[::2] for word in argv)
    if "--query-gpu" in options:
        header = "noheader" not in options["--format"]
        return query(gpus, driver, options["--query-gpu"].split(","), header)
    if argv in (["-r"], ["--gpu-reset"]):
        return reset()
    if argv == ["topo", "-p2p", "r"]:
        peer_to_peer(len(gpus), machine["peers"])
    elif argv == ["-L"]:
        for index, gpu in enumerate(gpus):
            print(f"GPU {index}: {gpu['name']} (UUID: GPU-00000000-0000-0000-0000-{index:012})")
            for number, profile in enumerate(gpu.get("mig", ())):
                print(f"  MIG {profile:11} Device {number:2}: (UUID: MIG-{index:04}-{number:012})")
    elif argv == ["-pm", "1"]:
        PERSISTENCE.touch()
    elif argv == ["-pm", "0"]:
        PERSISTENCE.unlink(missing_ok=True)
    elif not argv:
        banner(driver)
    else:
        print("Invalid combination of input arguments. Please run 'nvidia-smi -h' for help.")
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
