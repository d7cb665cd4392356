"""Fabric Manager's settings."""

from typing import Annotated, Literal

from provisioner.model import values
from provisioner.model.section import Section
from provisioner.model.values import Lowered

Socket = Annotated[str, values.matching(r"(?=.{,100}$)(/\w[\w.-]*){2,}", "a short absolute path")]


class FabricManager(Section):
    enabled: values.Switch = "auto"
    mode: Annotated[Literal["full", "partitioned"], Lowered] = "full"
    socket: Socket = "/run/nvidia-fabricmanager/socket"
    reset_gpus: bool = False
