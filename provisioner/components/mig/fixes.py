"""What the mig role can be asked to do."""

from dataclasses import dataclass

from provisioner.catalog.mig import GpuInstance
from provisioner.components.mig.facts import Layout
from provisioner.components.mig.layouts import listed
from provisioner.model.fix import Fix


@dataclass(frozen=True)
class GpuLayout:
    gpu: str  # its bus address
    layout: Layout
    found: Layout
    instances: tuple[GpuInstance, ...] = ()  # that make the layout
    is_ours: bool = True  # if not, it is no longer made at boot


def described(layout: Layout) -> str:
    if layout is None:
        return "MIG off"
    return listed(layout) or "MIG on with no instances"


@dataclass(frozen=True)
class KeepMig(Fix):
    role = "mig"
    step = "keep_mig"
    gpus: tuple[GpuLayout, ...]

    def summary(self) -> str:
        return "update what makes the MIG instances at boot"


@dataclass(frozen=True)
class StartMonitors(Fix):
    role = "mig"
    step = "start_monitors"

    def summary(self) -> str:
        return "start the monitors that a change of MIG layout left stopped"


@dataclass(frozen=True)
class PartitionGpus(Fix):
    role = "mig"
    step = "partition_gpus"
    needs_idle_gpus = True
    gpus: tuple[GpuLayout, ...]

    def summary(self) -> str:
        return f"change the MIG layout of GPU {', '.join(each.gpu for each in self.gpus)}"

    def diff(self) -> list[str]:
        return [
            f"GPU {each.gpu}: from {described(each.found)} to {described(each.layout)}"
            for each in self.gpus
        ]


@dataclass(frozen=True)
class RefreshCdiSpecs(Fix):
    role = "mig"
    step = "refresh_cdi_specs"
    paths: tuple[str, ...]
    driver: str  # the version that they are for

    def summary(self) -> str:
        return f"write {', '.join(self.paths)} for the MIG devices"
