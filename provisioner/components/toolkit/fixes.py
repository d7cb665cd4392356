"""What the toolkit role can be asked to do."""

from dataclasses import dataclass
from typing import Self

from provisioner.model.fix import Fix, Setting, settings_diff


@dataclass(frozen=True)
class ConfigureToolkit(Fix):
    role = "toolkit"
    step = "configure_toolkit"
    path: str
    settings: tuple[Setting, ...]

    def merged(self, other: Self) -> Self:
        return type(self)(self.path, (*self.settings, *other.settings))

    def summary(self) -> str:
        return "change the toolkit's settings"

    def diff(self) -> list[str]:
        return settings_diff(self.path, self.settings)


@dataclass(frozen=True)
class WriteCdiSpecs(Fix):
    role = "toolkit"
    step = "write_cdi_specs"
    paths: tuple[str, ...]
    driver: str  # the version that they must name
    force: bool = False  # they are written even if they name it

    def summary(self) -> str:
        return f"write {', '.join(self.paths)}"
