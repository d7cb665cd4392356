"""The settings of the Kubernetes side."""

from typing import Annotated, Literal

from provisioner.inventory.section import Section
from provisioner.inventory.values import Lowered


class Cluster(Section):
    sandbox: Annotated[Literal["none", "kubevirt", "edera"], Lowered] = "none"
