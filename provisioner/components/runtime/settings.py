"""The container runtime's settings."""

from typing import Annotated, Literal

from pydantic import Field

from provisioner.model import values
from provisioner.model.section import Section
from provisioner.model.values import Lowered


class Runtime(Section):
    """The container runtime, which provisioner configures but never installs."""

    kind: Annotated[
        Literal["auto", "containerd", "k0s", "k3s", "rke2", "docker", "crio", "none"], Lowered
    ] = Field(
        default="auto",
        description=(
            "Which container runtime to configure. It is never installed. If the named one is "
            "not running, its configuration waits and the rest of the node converges. One that "
            "the kubelet does not use is refused."
        ),
    )
    default: bool | None = Field(
        default=None,
        description=(
            "Whether `nvidia` is the default runtime. If it is not set, the default runtime is "
            "left alone."
        ),
    )
    kubelet_root: values.NodePath | None = Field(
        default=None,
        description=(
            "The kubelet's root folder. It is passed to the GPU Operator and checked against the "
            "kubelet, but never changed. The default is `/var/lib/kubelet`, or k0s's own."
        ),
    )
