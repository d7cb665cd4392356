"""What the packages role can be asked to do."""

from dataclasses import dataclass, field

from provisioner.model.fix import Fix
from provisioner.packaging.questions import Transaction


@dataclass(frozen=True)
class Move:
    """What an update does to one package."""

    name: str
    old: str | None  # None if it is not installed yet
    new: str | None  # None if it is removed

    def __str__(self) -> str:
        if self.old and self.new:
            return f"~ {self.name} {self.old} -> {self.new}"
        return f"+ {self.name} {self.new}" if self.new else f"- {self.name} {self.old}"


@dataclass(frozen=True)
class UpdateNote:
    """What the node's journal keeps of an update, so that any later run can finish it."""

    reboot: bool  # it is known to need one
    system: bool  # it has packages that may ask for one
    packages: dict[str, str]  # the versions that it installs
    kernel: str  # that will boot next
    modules: list[str]  # the third parties' modules that this kernel must have
    dkms: dict[str, str]  # the name under which DKMS knows each of those that it builds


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
    # Only an update has these two.
    update_note: UpdateNote | None = None
    moves: tuple[Move, ...] = ()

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
        updated = sum(bool(move.old and move.new) for move in self.moves)
        counts = {"update": updated, "install": added - updated, "remove": removed}
        parts: list[str] = []
        for verb, count in counts.items():
            if count and parts:
                parts.append(f"{verb} {count}")
            elif count:
                parts.append(f"{verb} 1 package" if count == 1 else f"{verb} {count} packages")
        if self.hold:
            parts.append("hold the stack")
        return ", ".join(parts)

    def diff(self) -> list[str]:
        lines = [f"~ finish {name}" for name in self.request.finish]
        lines += map(str, self.moves) if self.moves else map(_diff_line, self.operations)
        if self.request.stream:
            lines.append(f"~ stream nvidia-driver:{self.request.stream}")
        return lines


@dataclass(frozen=True)
class CloseUpdate(Fix):
    role = "packages"
    step = "close_update"

    def summary(self) -> str:
        return "note in the journal that the interrupted update is over"


def _diff_line(operation: str) -> str:
    if "=" in operation:
        return f"+ {operation.replace('=', ' ')}"
    return f"- {operation.removesuffix('-')}"
