"""The node's state, as the stand-in programs see it."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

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


def power_limit_file(slot: int) -> Path:
    return RUN / f"power-limit-{slot}"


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
    return subprocess.run(argv, capture_output=True, text=True).stdout.strip()
