"""What counts as a fault of a GPU."""

from typing import Annotated

from pydantic import AfterValidator, Field

from provisioner.model import explanations
from provisioner.model.section import Section


def _health_finding(id: str) -> str:
    known = [each for each in explanations.everything() if each.startswith("health.")]
    if id not in known:
        raise ValueError(f"must be one of {', '.join(known)}")
    return id


class Health(Section):
    """The health of the GPUs."""

    enabled: bool = Field(
        default=True,
        description=(
            "Whether the GPUs' health is read, and their faults are reported and repaired. See "
            "docs/health.md."
        ),
    )
    ignore: tuple[Annotated[str, AfterValidator(_health_finding)], ...] = Field(
        default=(),
        description=(
            "The ids of findings, such as `health.pcie`, that are only warnings here, and are not "
            "repaired. One that is a warning anyway is left out."
        ),
    )
    ignore_xids: tuple[Annotated[int, Field(ge=1, le=99999)], ...] = Field(
        default=(),
        description="The Xids and SXids in the kernel's log that count for nothing.",
    )
    diagnostics: int = Field(
        default=0,
        ge=0,
        le=3,
        description=(
            "The level of `dcgmi diag`, from 1 to 3, that a disrupted node must pass before it "
            "returns to service. With 0, none is run."
        ),
    )
