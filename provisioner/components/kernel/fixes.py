"""What the kernel role can be asked to do."""

from dataclasses import dataclass

from provisioner.model.fix import Fix


@dataclass(frozen=True)
class SetArguments(Fix):
    role = "kernel"
    step = "set_arguments"
    release: str
    args: tuple[str, ...]
    iommu: tuple[str, ...]

    def summary(self) -> str:
        words = " ".join((*self.args, *self.iommu))
        return f"make our kernel arguments {words}" if words else "remove our kernel arguments"
