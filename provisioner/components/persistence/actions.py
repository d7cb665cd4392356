"""Restart nvidia-persistenced."""

from provisioner.components.gpus.probe import SMI_SECONDS
from provisioner.remote.shell import Failure, Reply, change, must, run
from provisioner.remote.units import last_log_lines

UNIT = "nvidia-persistenced.service"


def set_mode(mode: str, enable: bool, reload: bool, check: bool) -> Reply:
    modes = must(
        ["nvidia-smi", "--query-gpu=persistence_mode", "--format=csv,noheader"], SMI_SECONDS
    )
    reported = set(modes.split()) - {"[N/A]"}
    due = reported != {mode}

    def work() -> None:
        # A daemon-reload can cut running containers off from their GPUs, so it is never done idly.
        if enable:
            must(["systemctl", "enable", "--no-reload", UNIT])
        if reload:
            must(["systemctl", "daemon-reload"], 120)
        run(["systemctl", "reset-failed", UNIT])
        restarted = run(["systemctl", "restart", UNIT], 300)
        if restarted.rc:
            said = last_log_lines(UNIT) or [restarted.tail(2)]
            raise Failure("\n".join([f"{UNIT} has failed. Its journal says:", *said]))

    return change([f"~ restart {UNIT}, for the mode {mode}"] if due else [], check, work)
