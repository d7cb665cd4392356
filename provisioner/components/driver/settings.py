"""The driver's settings."""

from typing import Annotated, Literal

from provisioner.model import values
from provisioner.model.section import Section
from provisioner.model.values import Lowered


class Driver(Section):
    owner: Annotated[Literal["host", "operator", "guest", "external"], Lowered] = "host"
    version: values.DriverVersion = ""
    source: Annotated[Literal["auto", "distro", "nvidia"], Lowered] = "auto"
    flavor: Annotated[Literal["auto", "open", "proprietary"], Lowered] = "auto"
    modules: Annotated[Literal["auto", "prebuilt", "dkms"], Lowered] = "auto"
