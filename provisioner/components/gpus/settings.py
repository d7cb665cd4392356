"""What the inventory expects of the GPUs."""

from typing import Annotated

from pydantic import AfterValidator, Field

from provisioner.model import values
from provisioner.model.section import Section


def _link_width(lanes: int) -> int:
    if lanes not in (1, 2, 4, 8, 16):
        raise ValueError("must be 1, 2, 4, 8 or 16")
    return lanes


class Gpus(Section):
    """What the node's GPUs are expected to be."""

    count: Annotated[int, Field(ge=1)] | None = Field(
        default=None,
        description="How many GPUs must be on the PCI bus.",
    )
    model: values.GpuModel | None = Field(
        default=None,
        description=(
            "The model that the GPUs must be. Whole words are matched, so `A10` does not match "
            "an A100."
        ),
    )
    min_cuda: values.ShortVersion | None = Field(
        default=None,
        description='The lowest CUDA version that the driver must support, such as `"13.0"`.',
    )
    min_compute_capability: values.ShortVersion | None = Field(
        default=None,
        description='The lowest compute capability that every GPU must have, such as `"8.0"`.',
    )
    pcie_width: Annotated[int, AfterValidator(_link_width)] | None = Field(
        default=None,
        description=(
            "How many lanes each GPU's PCIe link must have, such as 16. If it is not set, a GPU "
            "is compared with its like."
        ),
    )
    nvlinks: Annotated[int, Field(ge=0, le=64)] | None = Field(
        default=None,
        description=(
            "How many active NVLinks each GPU must have, such as 18. If it is not set, a GPU is "
            "compared with its like."
        ),
    )
    peer_to_peer: bool = Field(
        default=False,
        description=(
            "Whether to require a peer-to-peer path between each pair of GPUs that are not in "
            "MIG mode."
        ),
    )
