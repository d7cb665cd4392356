"""What the tuning role can be asked to do."""

from dataclasses import dataclass

from provisioner.components.tuning.actions.record import FLAGS
from provisioner.model.fix import Fix


@dataclass(frozen=True)
class GpuValue:
    gpu: str  # its bus address
    setting: str
    value: str  # if it is the one that was found, the GPU is not touched
    found: str
    is_ours: bool = True  # if not, it is forgotten, and no longer set at boot


def described(setting: str, value: str) -> str:
    if setting == "power_limit":
        return f"{value} W"
    if setting == "ecc":
        return "on" if value == "1" else "off"
    return value.lower()


@dataclass(frozen=True)
class _Tune(Fix):
    role = "tuning"
    gpus: tuple[GpuValue, ...]

    def wanted(self) -> str:
        return ", ".join(dict.fromkeys(described(each.setting, each.value) for each in self.gpus))

    def diff(self) -> list[str]:
        return [
            f"nvidia-smi -i {each.gpu} {FLAGS[each.setting]} {each.value}"
            for each in self.gpus
            if each.value != each.found
        ]


@dataclass(frozen=True)
class SetPowerLimit(_Tune):
    step = "set_power_limit"

    @property
    def can_disturb_jobs(self) -> bool:
        """A lower limit slows a job, and with it every other rank of that job."""
        return any(float(each.value) < float(each.found) for each in self.gpus)

    def summary(self) -> str:
        return f"set the power limit to {self.wanted()}"


@dataclass(frozen=True)
class SetComputeMode(_Tune):
    step = "set_compute_mode"

    def summary(self) -> str:
        return f"set the compute mode to {self.wanted()}"


@dataclass(frozen=True)
class SetEcc(_Tune):
    step = "set_ecc"

    def summary(self) -> str:
        return f"have ECC turned {self.wanted()} at the next reboot"


@dataclass(frozen=True)
class KeepTuning(_Tune):
    step = "keep_tuning"

    def summary(self) -> str:
        return "update what sets the GPUs' power limit and compute mode at boot"
