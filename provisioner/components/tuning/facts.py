"""The GPUs' settings. Each value is spelt as nvidia-smi takes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from provisioner.model.reply import Raw


@dataclass(frozen=True)
class GpuSettings:
    """A value that the GPU does not have is None."""

    power_limit: str | None
    default_power_limit: str | None
    min_power_limit: str | None
    max_power_limit: str | None
    compute_mode: str | None
    ecc: str | None  # after the next reboot
    current_ecc: str | None

    def value(self, setting: str) -> str | None:
        values = {"power_limit": self.power_limit, "compute_mode": self.compute_mode}
        return self.ecc if setting == "ecc" else values[setting]


@dataclass(frozen=True)
class OurValue:
    value: str
    before: str  # what the GPU had when we first set it


@dataclass(frozen=True)
class OtherSetter:
    """Someone else's unit, rule or script that makes a setting at boot."""

    path: str
    value: str | None  # None if the file does not spell it out
    indices: Sequence[int] | None = None  # of the GPUs that it names. None stands for every GPU

    def reaches(self, index: int | None) -> bool:
        return self.indices is None or index in self.indices

    def may_give(self, value: str) -> bool:
        return self.value in (None, value)


@dataclass(frozen=True)
class TuningFacts:
    ours: Mapping[str, Mapping[str, OurValue]]  # by setting, and then by bus address
    boot_fault: str  # why the next boot would not set those again
    other_setters: Mapping[str, OtherSetter]  # by setting
    gpus: Mapping[str, GpuSettings] | None  # by bus address. None if they were not read
    error: str  # what nvidia-smi said in place of a GPU


def parse_tuning(reply: Raw) -> TuningFacts | None:
    raw = reply.get("tuning")
    if not raw:
        return None
    gpus, error = None, ""
    if reading := raw["reading"]:
        gpus = {address: GpuSettings(**values) for address, values in reading["gpus"].items()}
        error = reading["error"]
    ours = {
        setting: {gpu: OurValue(entry["value"], entry["before"]) for gpu, entry in entries.items()}
        for setting, entries in raw["record"].items()
    }
    setters = {setting: OtherSetter(**each) for setting, each in raw["other_setters"].items()}
    return TuningFacts(ours, raw["boot_fault"], setters, gpus, error)
