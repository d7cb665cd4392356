"""The settings that describe how a running node's GPUs are tuned."""

from collections.abc import Sequence
from typing import Any

from provisioner.components.facts import Facts
from provisioner.components.gpus.facts import Gpu
from provisioner.components.tuning.facts import TuningFacts


def settings(facts: Facts) -> dict[str, Any]:
    """A value is described if every GPU has it, and would have it again after a reboot."""
    if not (facts.tuning and facts.health and facts.health.gpus):
        return {}
    reports, gpus = facts.health.gpus, facts.gpus.answering
    found: dict[str, Any] = {}
    if all(gpu.persistence for gpu in gpus):
        limits = {gpu.power_limit or 0.0 for gpu in reports}
        watts = limits.pop()
        is_shared = watts > 0 and watts.is_integer() and not limits
        if is_shared and _is_set_at_boot(facts.tuning, "power_limit", f"{watts:g}", gpus):
            found["tuning.power_limit"] = int(watts)
        modes = {gpu.value("compute_mode") for gpu in reports if not gpu.is_mig}
        whole = [gpu for gpu in gpus if not gpu.mig]
        is_set = _is_set_at_boot(facts.tuning, "compute_mode", "EXCLUSIVE_PROCESS", whole)
        if modes == {"Exclusive_Process"} and is_set:
            found["tuning.compute_mode"] = "exclusive_process"
    ecc_modes = {gpu.ecc_mode for gpu in reports}
    ecc_modes |= {gpu.value("ecc_mode/pending_ecc") for gpu in reports}
    # ECC is on unless someone has chosen otherwise.
    if ecc_modes == {"Disabled"} or (ecc_modes == {"Enabled"} and "ecc" in facts.tuning.ours):
        found["tuning.ecc"] = ecc_modes == {"Enabled"}
    return found


def _is_set_at_boot(tuning: TuningFacts, setting: str, value: str, gpus: Sequence[Gpu]) -> bool:
    if setting in tuning.ours:
        return True
    other = tuning.other_setters.get(setting)
    return bool(other and other.may_give(value) and all(other.reaches(gpu.index) for gpu in gpus))
