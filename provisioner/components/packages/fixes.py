"""What the packages role can be asked to do."""

from dataclasses import dataclass, field

from provisioner.model.fix import Fix
from provisioner.packaging.questions import Transaction


@dataclass(frozen=True)
class Transact(Fix):
    role = "packages"
    step = "transact"
    prerequisite = True
    request: Transaction
    operations: tuple[str, ...]  # as simulated: `name=version` and `name-`
    hold: tuple[str, ...]
    owes_reboot: bool = False  # it removes a driver that stays loaded
    claims: dict[str, list[str]] = field(default_factory=dict)  # by setting: ours to remove

    @property
    def can_disturb_jobs(self) -> bool:
        return True

    def secrets_needed(self) -> tuple[str, ...]:
        return ("network",)

    def summary(self) -> str:
        if not self.operations:
            return "finish the interrupted package transaction"
        removed = sum("=" not in operation for operation in self.operations)
        added = len(self.operations) - removed
        parts = ["install 1 package" if added == 1 else f"install {added} packages"]
        if removed:
            parts.append(f"remove {removed}")
        if self.hold:
            parts.append("hold the stack")
        return ", ".join(parts)

    def diff(self) -> list[str]:
        lines = [f"~ finish {name}" for name in self.request.finish]
        for operation in self.operations:
            if "=" in operation:
                lines.append(f"+ {operation.replace('=', ' ')}")
            else:
                lines.append(f"- {operation.removesuffix('-')}")
        if self.request.stream:
            lines.append(f"~ stream nvidia-driver:{self.request.stream}")
        return lines
