"""DCGM's settings."""

from pydantic import Field

from provisioner.model.section import Section


class Dcgm(Section):
    """NVIDIA's Data Center GPU Manager."""

    enabled: bool = Field(
        default=False,
        description=(
            "Whether DCGM is installed, with the CUDA variant that the driver and the GPUs need, "
            "and its host engine runs. `false` undoes what provisioner did, and leaves any other "
            "DCGM alone. See docs/dcgm.md."
        ),
    )
    exporter: bool = Field(
        default=False,
        description="Whether DCGM's exporter serves the GPUs' metrics, on port 9400.",
    )
