"""The container toolkit's settings."""

from typing import Annotated, Literal

from provisioner.model import values
from provisioner.model.section import Section
from provisioner.model.values import Lowered


class Toolkit(Section):
    owner: Annotated[Literal["host", "operator", "none"], Lowered] = "host"
    version: values.ToolkitVersion | None = None
    refuse_env_requests: bool | None = None
