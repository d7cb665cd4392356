"""What the GPUs and the kernel's log say of the GPUs' health, and what was tried about it."""

from provisioner.components.health.probe import kernel_log, smi
from provisioner.remote import journal
from provisioner.remote.shell import Reply


def collect(enabled: bool = True, expects_nvlinks: bool = False) -> Reply:
    if not enabled:
        return {}
    report = smi.collect(expects_nvlinks)
    return {"smi": report, "log": kernel_log.collect(), "record": journal.load().get("health")}


SECTIONS = {"health": collect}
