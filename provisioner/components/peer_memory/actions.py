"""Load nvidia-peermem, and take away the unit that does so at boot."""

import os

from provisioner.components.peer_memory.probe import LOADED, UNIT, UNIT_FILE, kernel_lines
from provisioner.remote.shell import Failure, Reply, change, must, put, run


def load_module(check: bool) -> Reply:
    def work() -> None:
        done = run(["modprobe", "nvidia-peermem"], 120)
        if not os.path.exists(LOADED):
            cause = "\n".join([done.tail(3), *kernel_lines()]).strip()
            raise Failure(f"nvidia-peermem does not load:\n{cause}")

    return change([] if os.path.exists(LOADED) else ["+ load nvidia-peermem"], check, work)


def remove_unit(check: bool) -> Reply:
    def work() -> None:
        # A reload can cut running containers off from their GPUs, and the next boot needs none.
        must(["systemctl", "disable", "--no-reload", UNIT])
        put(UNIT_FILE, None)

    return change([f"- {UNIT_FILE}"] if os.path.exists(UNIT_FILE) else [], check, work)
