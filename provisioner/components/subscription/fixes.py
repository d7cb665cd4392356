"""What the subscription role can be asked to do."""

from dataclasses import dataclass

from provisioner.model.fix import Fix


@dataclass(frozen=True)
class Subscribe(Fix):
    role = "subscription"
    step = "subscribe"
    prerequisite = True
    registers: bool
    release: str

    def secrets_needed(self) -> tuple[str, ...]:
        return ("network", "credentials") if self.registers else ("network",)

    def summary(self) -> str:
        start = "register with Red Hat, and turn on its" if self.registers else "refresh Red Hat's"
        if self.release:
            return f"{start} repositories, locked to {self.release}"
        return f"{start} repositories"
