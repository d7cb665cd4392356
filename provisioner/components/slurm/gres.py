"""Compare the GPUs that Slurm expects with those that the node has, by slurmd's own rules."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from provisioner.components.gpus.facts import GpuFacts
from provisioner.components.slurm.facts import GresConf, ListedGpu


@dataclass(frozen=True)
class Device:
    """What a job can be given: a whole GPU, or a MIG instance."""

    type: str  # as AutoDetect names it
    is_instance: bool


def usable_devices(gpus: GpuFacts) -> list[Device] | None:
    """None unless every GPU has answered. Other findings then say why."""
    if not gpus.answering or len(gpus.answering) < len(gpus.pci):
        return None
    devices = []
    for gpu in gpus.answering:
        name = _as_type(gpu.name)
        if not gpu.mig:
            devices.append(Device(name, is_instance=False))
            continue
        profiles = (gpus.smi.mig_instances or {}).get(gpu.index)
        if profiles is None:
            return None
        model = name.partition("-")[0]
        devices += [Device(f"{model}_{profile}", is_instance=True) for profile in profiles]
    return devices


def _as_type(name: str | None) -> str:
    return (name or "").lower().replace(" ", "_")


def shortfall(
    expected: Mapping[str, int], conf: GresConf | None, devices: Sequence[Device]
) -> str | None:
    """Why the node cannot give Slurm all that it expects, if it cannot."""
    if conf and conf.missing_files:
        return f"gres.conf names {', '.join(conf.missing_files)}, which the node lacks"
    if sum(expected.values()) > len(devices):
        return "that is more than there are"
    if not conf:
        return None
    listed, unlisted = _split(expected, conf.gpus)
    for is_instance, kind in ((False, "whole GPUs"), (True, "MIG instances")):
        named = sum(gpu.is_instance == is_instance for gpu in listed)
        present = sum(device.is_instance == is_instance for device in devices)
        if named > present:
            return f"gres.conf has the files of {named} {kind}, and there are {present}"
    if not unlisted or conf.is_overridden:
        return None
    if conf.autodetect in ("", "off"):
        return f"gres.conf has no AutoDetect, and no File for {as_gres(unlisted)}"
    if undetected := _undetected(unlisted, _detectable(conf.autodetect, devices)):
        return f"AutoDetect={conf.autodetect} does not find {as_gres(undetected)}"
    return None


def _split(
    expected: Mapping[str, int], in_gres_conf: Sequence[ListedGpu]
) -> tuple[list[ListedGpu], dict[str, int]]:
    """The GPUs of gres.conf that slurm.conf asks for, and how many of each type are then left."""
    listed: list[ListedGpu] = []
    unlisted = {}
    for wanted, count in expected.items():
        matching = [gpu for gpu in in_gres_conf if wanted in ("", gpu.type)][:count]
        listed += matching
        if len(matching) < count:
            unlisted[wanted] = count - len(matching)
    return listed, unlisted


def _detectable(autodetect: str, devices: Sequence[Device]) -> list[Device]:
    """Only NVML knows of MIG. Another vendor's mechanism finds none of these GPUs."""
    if autodetect == "nvidia":
        return [device for device in devices if not device.is_instance]
    if autodetect in ("rsmi", "oneapi", "nrt"):
        return []
    return list(devices)


def _undetected(wanted: Mapping[str, int], detected: Sequence[Device]) -> dict[str, int]:
    """A type matches any name that contains it, and the longest type chooses first."""
    left = Counter(wanted)
    longest_first = sorted(wanted, key=len, reverse=True)
    for device in detected:
        matching = [name for name in longest_first if left[name] and name in device.type]
        if matching:
            left[matching[0]] -= 1
    return dict(+left)


def as_gres(counts: Mapping[str, int]) -> str:
    """As slurm.conf has it."""
    entries = [f"gpu:{name}:{n}" if name else f"gpu:{n}" for name, n in counts.items()]
    return ",".join(entries) or "no GPU"
