"""Load nvidia-peermem, now and at every boot."""

import os

from provisioner.components.peer_memory.probe import BOOT_SCRIPT, LOADED, kernel_lines
from provisioner.remote.boot_unit import PEER_MEMORY
from provisioner.remote.shell import Failure, Reply, change, run


def load_module(check: bool) -> Reply:
    def work() -> None:
        done = run(["modprobe", "nvidia-peermem"], 120)
        if not os.path.exists(LOADED):
            cause = "\n".join([done.tail(3), *kernel_lines()]).strip()
            raise Failure(f"nvidia-peermem does not load:\n{cause}")

    return change([] if os.path.exists(LOADED) else ["+ load nvidia-peermem"], check, work)


def set_unit(wanted: bool, check: bool) -> Reply:
    script = BOOT_SCRIPT if wanted else None
    return change(PEER_MEMORY.diff(script), check, lambda: PEER_MEMORY.write(script))
