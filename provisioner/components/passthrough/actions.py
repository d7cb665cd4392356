"""Turn DCGM off."""

from typing import List

from provisioner.components.passthrough import probe
from provisioner.remote.shell import Reply, change
from provisioner.remote.units import stop_and_disable


def stop_dcgm(units: List[str], check: bool) -> Reply:
    running = [name for name in units if name in probe.dcgm()]
    return change([f"- {name}" for name in running], check, lambda: stop_and_disable(running))
