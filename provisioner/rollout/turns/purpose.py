"""What a turn is for, as its hooks are told. It is kept with what is owed, for a later run."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

from provisioner.plan.plan import Change

PURPOSE = "purpose"  # its key in what is owed
_MAX_CHARACTERS = 1000
_LEVELS = ("none", "restart", "reboot")


@dataclass(frozen=True)
class Purpose:
    """Each field is a variable of the hooks. What is not installed or not known is empty."""

    disruption: str = ""
    reason: str = ""
    run_reason: str = ""  # the text of --reason
    findings: str = ""
    old_driver: str = ""
    new_driver: str = ""
    old_kernel: str = ""
    new_kernel: str = ""
    old_toolkit: str = ""
    new_toolkit: str = ""

    @classmethod
    def recorded_in(cls, owed: Mapping[str, Any]) -> "Purpose":
        stored = owed.get(PURPOSE)
        if not isinstance(stored, Mapping):
            return cls()
        return cls(**{each.name: str(stored.get(each.name, "")) for each in fields(cls)})

    def as_stored(self) -> dict[str, str]:
        """Each value is one short line, since much of it comes from the node."""
        return {name: _one_line(value) for name, value in asdict(self).items()}

    def variables(self) -> dict[str, str]:
        return {f"PROVISIONER_{name.upper()}": value for name, value in self.as_stored().items()}

    def continues(self, earlier: "Purpose") -> bool:
        """Whether it is what is left of an earlier run's, and not another change."""
        if earlier.disruption not in _LEVELS:
            return False
        if _LEVELS.index(self.disruption) > _LEVELS.index(earlier.disruption):
            return False
        return self.disruption == "none" or self._target() == earlier._target()

    def _target(self) -> tuple[str, str, str]:
        return self.new_driver, self.new_kernel, self.new_toolkit


def reasons_for(changes: Iterable[Change]) -> dict[str, str]:
    """The fields `reason` and `findings`."""
    found = [reason for change in changes if change.disruption for reason in change.reasons]
    return {
        "reason": "; ".join(dict.fromkeys(each.headline for each in found)),
        "findings": " ".join(dict.fromkeys(each.id for each in found)),
    }


def _one_line(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text[:_MAX_CHARACTERS])
