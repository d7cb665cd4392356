"""What is to be set, recorded or forgotten for one setting."""

from collections.abc import Mapping

from provisioner.components.facts import Facts
from provisioner.components.gpus.usage import has_lost_its_driver
from provisioner.components.tuning.facts import GpuSettings, OurValue, TuningFacts
from provisioner.components.tuning.fixes import GpuValue


def values(
    setting: str,
    wanted: str | None,
    gpus: Mapping[str, GpuSettings],
    tuning: TuningFacts,
    facts: Facts,
) -> list[GpuValue]:
    """`gpus` are those that the setting concerns. One that needs nothing has no value here."""
    ours = tuning.ours.get(setting, {})
    in_mig_mode = {gpu.address for gpu in facts.gpus.answering if gpu.mig}
    indices = {gpu.address: gpu.index for gpu in facts.gpus.answering}
    other = tuning.other_setters.get(setting)
    result = []
    for address, gpu in (tuning.gpus or {}).items():
        found, recorded = gpu.value(setting) or "", ours.get(address)
        if wanted is None or address not in gpus:
            if recorded:
                is_locked = setting == "compute_mode" and address in in_mig_mode
                former = found if is_locked else _given_back(found, recorded)
                result.append(GpuValue(address, setting, former, found, is_ours=False))
            continue
        if recorded:
            lasts = recorded.value == wanted
        elif other and other.reaches(indices.get(address)):
            lasts = other.may_give(wanted)
        else:
            lasts = _is_value_at_boot(setting, wanted, gpu)
        if found != wanted or not lasts:
            result.append(GpuValue(address, setting, wanted, found))
    if wanted is None and (tuning.gpus or has_lost_its_driver(facts)):
        # A GPU that is gone, or is silent while the others answer, has nothing to give back.
        result += [
            GpuValue(address, setting, recorded.value, recorded.value, is_ours=False)
            for address, recorded in ours.items()
            if address not in (tuning.gpus or {})
        ]
    return result


def _given_back(found: str, recorded: OurValue) -> str:
    """A value that is no longer ours is a person's, and stays. No GPU is closed again."""
    if found != recorded.value:
        return found
    return "DEFAULT" if recorded.before == "PROHIBITED" else recorded.before


def _is_value_at_boot(setting: str, value: str, gpu: GpuSettings) -> bool:
    at_boot = {"power_limit": gpu.default_power_limit, "compute_mode": "DEFAULT", "ecc": gpu.ecc}
    return value == at_boot[setting]
