"""Restart nvidia-persistenced."""

from provisioner.components.gpus.probe import SMI_SECONDS
from provisioner.remote import units
from provisioner.remote.shell import Failure, Reply, change, must

UNIT = "nvidia-persistenced.service"


def set_mode(mode: str, enable: bool, reload: bool, check: bool) -> Reply:
    modes = must(
        ["nvidia-smi", "--query-gpu=persistence_mode", "--format=csv,noheader"], SMI_SECONDS
    )
    reported = set(modes.split()) - {"[N/A]"}
    due = reported != {mode}

    def work() -> None:
        if enable:
            units.start_at_boot(UNIT)
        # A daemon-reload can cut running containers off from their GPUs, so it is never done idly.
        if reload:
            must(["systemctl", "daemon-reload"], 120)
        restarted = units.start(UNIT, 300, "restart")
        if restarted.rc:
            said = units.last_log_lines(UNIT) or [restarted.tail(2)]
            raise Failure("\n".join([f"{UNIT} has failed. Its journal says:", *said]))

    return change([f"~ restart {UNIT}, for the mode {mode}"] if due else [], check, work)
