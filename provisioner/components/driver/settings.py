"""The driver's settings."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from provisioner.components.driver_options.settings import ModuleOptions
from provisioner.model import values
from provisioner.model.section import Section
from provisioner.model.values import Lowered

Extras = Annotated[
    tuple[Annotated[Literal["graphics", "video"], Lowered], ...],
    AfterValidator(lambda extras: tuple(sorted(set(extras)))),
]


class Driver(Section):
    """The NVIDIA driver."""

    owner: Annotated[Literal["host", "operator", "guest", "external"], Lowered] = Field(
        default="host",
        description=(
            "Who provides the driver. With `host`, provisioner installs it. With `operator`, the "
            "GPU Operator's container brings it. With `guest`, it runs in a guest and the host "
            "has none. With `external`, someone else installs it and it is only verified. See "
            "docs/platforms.md#edera for guests."
        ),
    )
    version: values.DriverVersion = Field(
        default="",
        description=(
            'A branch such as `"580"`, or a full version such as `"580.178.04"`. Any installed '
            "version of a branch satisfies it, and new nodes get the newest. It is required when "
            "the driver's owner is `host`."
        ),
    )
    source: Annotated[Literal["auto", "distro", "nvidia"], Lowered] = Field(
        default="auto",
        description=(
            "Where the driver is installed from: the distribution's repositories or NVIDIA's. "
            "`auto` prefers the distribution. The source of a driver that is already right is "
            "not checked."
        ),
    )
    flavor: Annotated[Literal["auto", "open", "proprietary"], Lowered] = Field(
        default="auto",
        description="Whether to use the open or the proprietary kernel modules.",
    )
    modules: Annotated[Literal["auto", "prebuilt", "dkms"], Lowered] = Field(
        default="auto",
        description=(
            "Whether the kernel modules come prebuilt, or are built on the node by DKMS. "
            "Prebuilt modules exist for Ubuntu and RHEL."
        ),
    )
    options: ModuleOptions = Field(
        default={},
        description=(
            "Options for the kernel module, such as `{NVreg_RestrictProfilingToAdminUsers: 0}`. "
            "A change takes a reboot. See docs/driver-options.md."
        ),
    )
    extras: Extras = Field(
        default=(),
        description=(
            "The driver's further libraries to install: `graphics` for OpenGL, EGL and Vulkan, "
            "and `video` for NVENC and NVDEC. See docs/driver-options.md#extras."
        ),
    )
