"""What the fabric_manager role can be asked to do."""

from dataclasses import dataclass

from provisioner.model.fix import Fix, file_diff


@dataclass(frozen=True)
class ConfigureFabric(Fix):
    role = "fabric_manager"
    step = "configure_fabric"
    settings: dict[str, str]
    nvlink5: bool
    start: bool  # it cannot start before the driver is loaded
    reset: bool

    def summary(self) -> str:
        verb = "configure and start" if self.start else "configure"
        return f"{verb} Fabric Manager" + ", with a reset of the GPUs" * self.reset

    def diff(self) -> list[str]:
        return file_diff("fabricmanager.cfg", [f"{k}={v}" for k, v in self.settings.items()])
