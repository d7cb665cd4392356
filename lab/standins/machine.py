"""The node's state, as the stand-in programs see it."""

import json
import os
import re
from pathlib import Path
from typing import Any

import less_garbage  # noqa: F401 - with -S, Python does not run it as sitecustomize

RUN = Path("/run/lab")
FABRIC = RUN / "fabric"  # the mode in which Fabric Manager runs
NO_FIRMWARE = RUN / "no-firmware"  # the driver found none when it loaded
STALE_PARTITIONS = RUN / "stale-partitions"  # keep the fabric down until the GPUs are reset


def hardware() -> dict[str, Any]:
    described: dict[str, Any] = json.loads(Path("/etc/lab/hardware.json").read_text())
    for index, gpu in enumerate(described["gpus"]):
        gpu.setdefault("address", f"0000:{0x17 + index * 0x10:02x}:00.0")
    return described


def persistence_flag(slot: int) -> Path:
    return RUN / f"persistence-{slot}"


def kernels() -> list[str]:
    """Installed kernel releases, newest first."""
    releases = [path.name.removeprefix("vmlinuz-") for path in Path("/boot").glob("vmlinuz-*")]
    return sorted(releases, key=lambda r: [int(n) for n in re.findall(r"\d+", r)], reverse=True)


def is_redhat() -> bool:
    return Path("/etc/yum.repos.d").exists()


def initramfs(kernel: str) -> str:
    return f"/boot/initramfs-{kernel}.img" if is_redhat() else f"/boot/initrd.img-{kernel}"


def loaded_version() -> str | None:
    path = Path("/sys/module/nvidia/version")
    return path.read_text().strip() if path.exists() else None


def output(*argv: str) -> str:
    """Importing `subprocess` would add a tenth to the time of most stand-ins."""
    reading, writing = os.pipe()
    streams = [
        (os.POSIX_SPAWN_DUP2, writing, 1),
        (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
    ]
    with open(reading) as pipe:
        try:
            child = os.posix_spawnp(argv[0], argv, os.environ, file_actions=streams)
        finally:
            os.close(writing)
        text = pipe.read()
    os.waitpid(child, 0)
    return text.strip()
