"""Turn DCGM off."""

from typing import List

from provisioner.components.passthrough import probe
from provisioner.remote.shell import Reply, change, must


def stop_dcgm(units: List[str], check: bool) -> Reply:
    running = [name for name in units if name in probe.dcgm()]
    command = ["systemctl", "disable", "--now", "--no-reload", *running]
    return change([f"- {name}" for name in running], check, lambda: must(command, 300))
