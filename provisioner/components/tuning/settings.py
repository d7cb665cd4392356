"""The settings that nvidia-smi makes on each GPU."""

from typing import Annotated, Literal

from pydantic import Field

from provisioner.model.section import Section
from provisioner.model.values import Lowered, tidied

# nvidia-smi prints a limit as `300.00 W`, and people write `300W`.
Watts = Annotated[int, Field(ge=1, le=9999), tidied(lambda text: text.rstrip("Ww "))]


class Tuning(Section):
    """Settings of every GPU, made now and again at each boot. See docs/tuning.md."""

    power_limit: Watts | None = Field(
        default=None,
        description="Each GPU's power limit in watts. If it is not set, the limit is left alone.",
    )
    ecc: bool | None = Field(
        default=None,
        description=(
            "Whether the GPUs' memory corrects errors. A change takes a reboot. If it is not set, "
            "the mode is left alone."
        ),
    )
    compute_mode: Annotated[Literal["default", "exclusive_process"], Lowered] | None = Field(
        default=None,
        description=(
            "Whether processes may share a GPU that is not in MIG mode. If it is not set, the "
            "mode is left alone."
        ),
    )

    @property
    def arguments(self) -> dict[str, str]:
        """The settings that are given, each with its value as nvidia-smi takes it."""
        arguments = {}
        if self.power_limit is not None:
            arguments["power_limit"] = str(self.power_limit)
        if self.compute_mode is not None:
            arguments["compute_mode"] = self.compute_mode.upper()
        if self.ecc is not None:
            arguments["ecc"] = "1" if self.ecc else "0"
        return arguments

    @property
    def needing_persistence(self) -> list[str]:
        """The settings that a GPU loses whenever its last client closes it."""
        needing = []
        if self.power_limit is not None:
            needing.append("power_limit")
        if self.compute_mode == "exclusive_process":
            needing.append("compute_mode")
        return needing
