"""What the secure_boot role can be asked to do."""

from dataclasses import dataclass
from typing import Self

from provisioner.model.fix import Fix


@dataclass(frozen=True)
class SetSigningKey(Fix):
    role = "secure_boot"
    step = "set_signing_key"
    prerequisite = True
    certificate: str = ""  # the fleet's, in base64

    def secrets_needed(self) -> tuple[str, ...]:
        return ("signing_key",) if self.certificate else ()

    def summary(self) -> str:
        return "give DKMS the fleet's key" if self.certificate else "create a key for DKMS"


@dataclass(frozen=True)
class StageKey(Fix):
    role = "secure_boot"
    step = "stage_key"
    runs_last = True
    certificate: str

    def secrets_needed(self) -> tuple[str, ...]:
        return ("mok",)

    def summary(self) -> str:
        return "stage the key for enrollment at the next boot"

    def merged(self, other: Self) -> Self:
        """Another key takes another pass."""
        return self
