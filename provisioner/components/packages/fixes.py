"""What the packages role can be asked to do."""

from dataclasses import dataclass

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

    def secrets_needed(self) -> tuple[str, ...]:
        return ("network",)

    def summary(self) -> str:
        if not self.operations:
            return "finish the interrupted package transaction"
        removed = sum("=" not in operation for operation in self.operations)
        added = len(self.operations) - removed
        text = f"install {added} package{'s' * (added != 1)}"
        return (
            text
            + (f", remove {removed}" if removed else "")
            + (", hold the stack" * bool(self.hold))
        )

    def diff(self) -> list[str]:
        lines = [f"+ {x.replace('=', ' ')}" if "=" in x else f"- {x[:-1]}" for x in self.operations]
        lines += [f"~ stream nvidia-driver:{self.request.stream}"] * bool(self.request.stream)
        return [*(f"~ finish {name}" for name in self.request.finish), *lines]
