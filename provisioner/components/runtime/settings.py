"""The container runtime's settings."""

from typing import Annotated, Literal

from provisioner.model import values
from provisioner.model.section import Section
from provisioner.model.values import Lowered


class Runtime(Section):
    kind: Annotated[
        Literal["auto", "containerd", "k0s", "k3s", "rke2", "docker", "crio", "none"], Lowered
    ] = "auto"
    default: bool | None = None
    kubelet_root: values.NodePath | None = None
