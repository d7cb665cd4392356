"""The container toolkit's settings."""

from typing import Annotated, Literal

from pydantic import Field

from provisioner.model import values
from provisioner.model.section import Section
from provisioner.model.values import Lowered


class Toolkit(Section):
    """The NVIDIA Container Toolkit."""

    owner: Annotated[Literal["host", "operator", "none"], Lowered] = Field(
        default="host",
        description=(
            "Who provides the container toolkit. With any owner but `host`, the toolkit and the "
            "container runtime are left alone. The default becomes `operator` when the GPU "
            "Operator owns the driver, and `none` when a guest does."
        ),
    )
    version: values.ToolkitVersion | None = Field(
        default=None,
        description=(
            'The full version to install, such as `"1.20.1"`. If it is not set, the installed '
            "version stays."
        ),
    )
    refuse_env_requests: bool | None = Field(
        default=None,
        description=(
            "Whether unprivileged containers are denied the GPUs that they name in "
            "`NVIDIA_VISIBLE_DEVICES`. If it is not set, the toolkit's setting is left alone."
        ),
    )
