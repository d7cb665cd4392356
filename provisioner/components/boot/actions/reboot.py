"""Reboot, and wait for the node to be ready for judging."""

import os
import shutil
import time

from provisioner.components.fabric_manager import probe as fabric
from provisioner.components.fabric_manager.actions import await_ready
from provisioner.components.gpus.probe import SMI_SECONDS
from provisioner.remote import pci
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
        _await_fabric_of_others()
    return {"changed": False}


def _await_fabric_of_others() -> None:
    """The GPUs of a guest or of a rack take a while to join a fabric that is run elsewhere."""
    classes = {pci.attribute(path, "class") for path in pci.devices(pci.NVIDIA)}
    has_own = pci.NVSWITCH_CLASS in classes or shutil.which("nv-fabricmanager")
    if has_own or not os.path.exists("/proc/driver/nvidia/version"):
        return
    deadline = time.monotonic() + GRACE_SECONDS
    while time.monotonic() < deadline and "In Progress" in fabric.query().out:
        time.sleep(2)
