"""What the pins role can be asked to do with the guard."""

from dataclasses import dataclass

from provisioner.model.fix import Fix


@dataclass(frozen=True)
class SetGuard(Fix):
    role = "pins"
    step = "set_guard"
    present: bool

    def summary(self) -> str:
        verb = "restore" if self.present else "remove"
        return f"{verb} the guard against automatic updates"
