"""Reboot, and wait for the node to be ready for judging."""

import os
import time

from provisioner.components.fabric_manager.actions import await_ready
from provisioner.components.gpus.probe import SMI_SECONDS
from provisioner.remote.shell import Failure, Reply, run

GRACE_SECONDS = 60
_DRIVER_NOT_LOADED = 9  # nvidia-smi's exit code


def restart() -> Reply:
    done = run(["systemctl", "reboot", "--message=Rebooted by provisioner"], 60)
    # A negative code is a signal, and no refusal: the shutdown may kill systemctl itself.
    if done.rc > 0:
        raise Failure("the node refused to reboot: " + done.tail())
    return {"changed": True}


def settle(check: bool) -> Reply:
    if not check:
        run(["systemctl", "is-system-running", "--wait"], 300)
        # For some seconds after the module loads, nvidia-smi cannot reach it.
        deadline = time.monotonic() + GRACE_SECONDS
        while os.path.exists("/sys/module/nvidia") and time.monotonic() < deadline:
            if run(["nvidia-smi", "-L"], SMI_SECONDS).rc != _DRIVER_NOT_LOADED:
                break
            time.sleep(2)
        await_ready()
    return {"changed": False}
