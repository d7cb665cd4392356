"""Note the settings that a GPU loses in a reset, and give them back."""

from typing import Dict

from provisioner.components.gpus.probe import SMI_SECONDS, as_argument
from provisioner.components.health.probe import smi
from provisioner.remote.shell import run

# By their paths in nvidia-smi's XML, each with the flag that sets it.
_FLAGS = {
    "persistence_mode": "-pm",
    "compute_mode": "-c",
    "gpu_power_readings/current_power_limit": "-pl",
    "power_readings/power_limit": "-pl",
}


def read() -> Dict[str, smi.Values]:
    gpus: Dict[str, smi.Values] = smi.collect().get("gpus", {})
    return gpus


def restore(before: Dict[str, smi.Values]) -> None:
    after = read()
    for address in before.keys() & after.keys():
        for path, flag in _FLAGS.items():
            value = before[address].get(path)
            if value and value != after[address].get(path):
                run(["nvidia-smi", "-i", address, flag, as_argument(value)], SMI_SECONDS)
