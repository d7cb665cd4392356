"""The results of the site's checks."""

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


def parse_site(raw: Raw) -> SiteFacts:
    """Facts that were saved without the section have the result of no check."""
    section = raw.get("site", {"checks": {}})
    return SiteFacts(
        checks={name: CheckResult(**result) for name, result in section["checks"].items()},
        python=tuple(section.get("python", ())),
    )
