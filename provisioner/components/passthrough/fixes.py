"""What the passthrough role can be asked to do."""

from dataclasses import dataclass

from provisioner.model.fix import Fix


@dataclass(frozen=True)
class StopDcgm(Fix):
    role = "passthrough"
    step = "stop_dcgm"
    units: tuple[str, ...]

    def summary(self) -> str:
        return f"turn off {', '.join(self.units)}"
