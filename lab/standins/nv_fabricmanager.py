#!/usr/bin/python3 -B
"""nv-fabricmanager VERSION -c FILE: refuses what the real one refuses, then forks."""

import os
import re
import shutil
import signal
import socket
import sys
from pathlib import Path

from machine import FABRIC, hardware, loaded_version


def refusal(version: str) -> str:
    kind, driver = hardware().get("switches"), loaded_version()
    if kind not in ("pci", "infiniband") or not driver:
        return "request to query NVSwitch device information failed: NV_WARN_NOTHING_TO_DO"
    if driver != version:
        return (
            f"fabric manager NVIDIA GPU driver interface version {version} don't match with "
            f"driver version {driver}"
        )
    if kind == "infiniband" and not Path("/sys/module/ib_umad").exists():
        return "the kernel module ib_umad has not been loaded"
    lacking = [name for name in ("ibstat", "nvlsm") if not shutil.which(name)]
    return f"{lacking[0]}: command not found" if kind == "infiniband" and lacking else ""


def main(version: str, _: str, config: str) -> None:
    if cause := refusal(version):
        sys.exit(cause)
    settings = dict(re.findall(r"(?m)^(\w+)=(.*)", Path(config).read_text()))
    listener, path = socket.socket(socket.AF_UNIX), settings.get("FM_CMD_UNIX_SOCKET_PATH")
    if path:
        # The folder is not made for it.
        listener.bind(path)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    FABRIC.write_text(settings.get("FABRIC_MODE", "0"))
    if os.fork() == 0:
        Path("/proc/self/comm").write_text("nv-fabricmanager")
        with open("/dev/nvidia0"):
            signal.sigwait([signal.SIGTERM])
        for leftover in filter(None, (FABRIC, path)):
            os.unlink(leftover)


if __name__ == "__main__":
    main(*sys.argv[1:])
