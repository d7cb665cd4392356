"""What a run was asked to update, and the versions that it has resolved."""

from collections.abc import Collection
from dataclasses import dataclass, field

from provisioner.model.finding import Finding


@dataclass(frozen=True)
class Versions:
    """How far an update goes. A node that is there already, or beyond, stays as it is."""

    driver: str = ""
    kernel: str = ""  # its release
    packages: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Proposal:
    """What one node has found, when it looked for the newest."""

    versions: Versions  # what would stay is left empty
    remarks: tuple[Finding, ...]  # on what it cannot take


@dataclass(frozen=True)
class Updates:
    driver: bool = False
    kernel: bool = False
    system: bool = False
    # Those of all like nodes in this run. Until they are settled, a node looks for the newest.
    versions: Versions | None = None
    remarks: tuple[Finding, ...] = ()  # of its proposal. They hold for the rest of the run
    # On a node that had no driver of its branch, the one that the plan showed. It was the newest.
    first_driver: str = ""

    @classmethod
    def of(cls, kinds: Collection[str]) -> "Updates":
        return cls("driver" in kinds, "kernel" in kinds, "system" in kinds)

    @property
    def are_wanted(self) -> bool:
        return self.driver or self.kernel or self.system
