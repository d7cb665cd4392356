"""Whether this tool has written the guard, and whether it is intact."""

from dataclasses import dataclass

from provisioner.model.reply import Raw


@dataclass(frozen=True)
class GuardFacts:
    is_written: bool = False
    changed: tuple[str, ...] = ()  # the paths of its files that are gone, or differ
    reboot_file: str = ""  # where a node without the guard turns on the automatic reboot


def parse_guard(raw: Raw) -> GuardFacts:
    section = raw.get("automatic_updates")
    if not section:
        return GuardFacts()
    return GuardFacts(
        section["is_written"], tuple(section["changed"]), section.get("reboot_file", "")
    )
