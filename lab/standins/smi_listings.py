"""nvidia-smi's outputs for people: the banner, -L, topo and nvlink."""

import zlib
from collections.abc import Iterator

from gpu_state import Gpu

CUDA = {470: "11.4", 535: "12.2", 550: "12.4", 570: "12.8", 580: "13.0", 595: "13.2", 610: "13.3"}


def branch_of(driver: str) -> int:
    return int(driver.split(".")[0])


def banner(driver: str) -> str:
    branch = branch_of(driver)
    names = (
        ("KMD Version", "CUDA UMD Version") if branch >= 610 else ("Driver Version", "CUDA Version")
    )
    return f"| NVIDIA-SMI {driver}    {names[0]}: {driver}    {names[1]}: {CUDA[branch]}    |"


def no_handle(index: int, gpu: Gpu) -> str:
    """What stands in the place of a GPU that is lost."""
    handle = f"the device handle for GPU{index}: {gpu.address.upper()}"
    return f"Unable to determine {handle}: Unknown Error"


def _title(index: int, gpu: Gpu) -> str:
    return f"GPU {index}: {gpu.name} (UUID: {gpu.uuid})"


def gpus_and_instances(gpus: dict[int, Gpu]) -> Iterator[str]:
    for index, gpu in gpus.items():
        yield _title(index, gpu)
        for number, (profile, uuid) in enumerate(mig_devices(gpu)):
            yield f"  MIG {profile:11} Device {number:2}: (UUID: {uuid})"


def mig_devices(gpu: Gpu) -> Iterator[tuple[str, str]]:
    """Each one's profile and UUID. The same device in the same place has the same UUID."""
    for instance in gpu.gpu_instances:
        for number, profile in enumerate(instance["devices"]):
            digest = zlib.crc32(f"{gpu.uuid} {profile}".encode())
            yield profile, f"MIG-{digest:08x}-0000-0000-{instance['start']:04}-{number:012}"


def nvlinks(gpus: dict[int, Gpu]) -> Iterator[str]:
    for index, gpu in gpus.items():
        if gpu.is_lost:
            yield no_handle(index, gpu)
            continue
        yield _title(index, gpu)
        active = gpu.active_nvlinks
        if not gpu.model.nvlinks:
            yield "Device does not have or support Nvlink"
        elif not active:
            yield "NVML: Unable to retrieve NVLink information as all links are inActive"
        else:
            for link in range(gpu.model.nvlinks):
                speed = f"{gpu.model.nvlink_speed} GB/s" if link < active else "<inactive>"
                yield f"\t Link {link}: {speed}"


def peer_to_peer(count: int, peers: int) -> Iterator[str]:
    yield " \t\x1b[4m" + "".join(f"GPU{n}\t" for n in range(count)) + "\x1b[0m"
    for row in range(count):
        cells = ["OK" if row // peers == column // peers else "NS" for column in range(count)]
        cells[row] = "X"
        yield f" GPU{row}\t" + "".join(f"{cell}\t" for cell in cells)
    yield "\nLegend:\n\n  X    = Self\n  OK   = Status Ok\n  NS   = Not supported"
