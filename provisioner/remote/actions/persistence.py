"""Restart nvidia-persistenced."""

from ..probe.gpus import SMI_SECONDS
from ..shell import Reply, must

UNIT = "nvidia-persistenced.service"


def restart(mode: str, enable: bool, reload: bool, check: bool) -> Reply:
    modes = must(
        ["nvidia-smi", "--query-gpu=persistence_mode", "--format=csv,noheader"], SMI_SECONDS
    )
    due = set(modes.split()) - {"[N/A]"} != {mode}
    if due and not check:
        # A daemon-reload can cut running containers off from their GPUs, so it is never done idly.
        if enable:
            must(["systemctl", "enable", "--no-reload", UNIT])
        if reload:
            must(["systemctl", "daemon-reload"], 120)
        must(["systemctl", "restart", UNIT], 300)
    return {"changed": due}
