"""Fabric Manager's settings."""

from typing import Annotated, Literal

from pydantic import Field

from provisioner.model import values
from provisioner.model.section import Section
from provisioner.model.values import Lowered

Socket = Annotated[str, values.matching(r"(?=.{,100}$)(/\w[\w.-]*){2,}", "a short absolute path")]


class FabricManager(Section):
    """Fabric Manager, which sets up the NVSwitch fabric. See docs/components.md."""

    enabled: values.AutoOrBool = Field(
        default="auto",
        description=(
            "Whether to run Fabric Manager. `auto` runs it wherever there are NVSwitches. `true` "
            "also expects the node to have them. `false` leaves Fabric Manager alone."
        ),
    )
    mode: Annotated[Literal["full", "partitioned"], Lowered] = Field(
        default="full",
        description=(
            "Whether the fabric joins all of the node's GPUs, or is divided into partitions on "
            "request."
        ),
    )
    socket: Socket = Field(
        default="/run/nvidia-fabricmanager/socket",
        description="The path of the socket, on the node, at which partitions are requested.",
    )
    reset_gpus: bool = Field(
        default=False,
        description=(
            "Whether to reset idle GPUs when the fabric's mode changes, or when the fabric does "
            "not come up."
        ),
    )
