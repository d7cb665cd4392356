#!/usr/bin/python3 -B
"""Stands in for loading nvidia-peermem."""

import re
import sys
from pathlib import Path

from kernel_log import log
from machine import RUN, output

SYMBOL = "ib_register_peer_memory_client"


def prepare() -> None:
    """No module may enter the build machine's kernel, so modprobe is sent here instead."""
    Path("/run/modprobe.d").mkdir(exist_ok=True)
    Path("/run/modprobe.d/lab-peermem.conf").write_text(f"install nvidia-peermem {__file__}\n")


def load(kernel: str) -> str:
    """modprobe's complaint, if it has one."""
    path = output("modinfo", "-k", kernel, "-n", "nvidia-peermem")
    if not path:
        return f"FATAL: Module nvidia-peermem not found in directory /lib/modules/{kernel}"
    refused = "ERROR: could not insert 'nvidia_peermem'"
    # A stub needs no other module. It returns EINVAL, and logs nothing.
    if not output("modinfo", "-F", "depends", path):
        return f"{refused}: Invalid argument"
    if SYMBOL not in Path("/lib/modules", kernel, "modules.symbols").read_text():
        log(f"nvidia_peermem: Unknown symbol {SYMBOL} (err -2)")
        return f"{refused}: Unknown symbol in module, or unknown parameter (see dmesg)"
    if not (RUN / "module/nvidia").exists():
        return f"{refused}: No such device"
    (RUN / "module/nvidia_peermem").mkdir(exist_ok=True)
    return ""


def load_if_listed(kernel: str) -> None:
    lists = [
        path.read_text() for path in Path("/etc/modules-load.d").glob("*.conf") if path.exists()
    ]
    if re.search(r"(?m)^nvidia[-_]peermem$", "\n".join(lists)):
        load(kernel)


if __name__ == "__main__":
    if complaint := load((RUN / "osrelease").read_text().strip()):
        sys.exit(f"modprobe: {complaint}")
