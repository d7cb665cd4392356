"""What a saved plan has for one node. `apply --plan` does that, and no more."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from provisioner.model.finding import Disruption


class Stored(BaseModel):
    """A part of a saved plan's file. docs/formats.md describes the fields."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid")


class VersionChange(Stored):
    """Both are the same where the plan changes nothing, and empty where the node has none."""

    old: str
    new: str


class LaterPass(Stored):
    summary: str
    findings: tuple[str, ...]  # `*` stands for any text
    installs: bool  # packages that could not be chosen yet


class ReviewedWork(Stored):
    """The defaults permit nothing."""

    disruption: Literal["safe", "restart", "reboot"] | None = None
    findings: dict[str, tuple[str, ...]] = {}  # those that it mends, each with the GPUs concerned
    driver: VersionChange | None = None
    kernel: VersionChange | None = None  # that boots next
    packages: dict[str, str] = {}  # the versions that it installs
    removals: tuple[str, ...] = ()
    later: tuple[LaterPass, ...] = ()

    @property
    def level(self) -> Disruption:
        return Disruption[(self.disruption or "safe").upper()]

    @property
    def chooses_packages_later(self) -> bool:
        return any(each.installs for each in self.later)
