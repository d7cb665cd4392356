"""The results of the site's checks, and the state of its packages."""

from collections.abc import Mapping
from dataclasses import dataclass

from provisioner.model.reply import Raw


@dataclass(frozen=True)
class CheckResult:
    command: list[str]
    rc: int
    trouble: str  # why the command has no exit code of its own
    output: list[str]  # the last lines, if it failed
    awaits_reboot: str | None  # the digest of the repair that ran in this boot, and needs a reboot


@dataclass(frozen=True)
class SiteFacts:
    checks: Mapping[str, CheckResult]
    python: tuple[int, ...]  # the version of the node's newest
    is_installed: Mapping[str, bool]  # for the packages that are listed, or ours
    our_packages: frozenset[str]

    @property
    def our_installed_packages(self) -> set[str]:
        return {name for name in self.our_packages if self.is_installed[name]}


def parse_site(raw: Raw) -> SiteFacts:
    """The section has only what the settings asked for, and older facts lack it."""
    section = raw.get("site", {})
    return SiteFacts(
        checks={name: CheckResult(**result) for name, result in section.get("checks", {}).items()},
        python=tuple(section.get("python", ())),
        is_installed=section.get("is_installed", {}),
        our_packages=frozenset(section.get("our_packages", ())),
    )
