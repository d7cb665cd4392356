"""The state of the node's last update."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from provisioner.model.reply import Raw


@dataclass(frozen=True)
class UpdateFacts:
    is_cut_off: bool = False  # its transaction has begun, and has not ended well
    planned: Mapping[str, str] = field(default_factory=dict)  # what that was to install
    owes_reboot: bool = False
    lost_modules: frozenset[str] = frozenset()  # third parties', if it was made in this boot
    packages_ask_for_reboot: bool = False  # whoever installed them
    versions: Mapping[str, str] | None = None  # installed, of the packages that this run updates


def parse_updates(reply: Raw) -> UpdateFacts:
    raw = reply.get("updates")
    if not raw:
        return UpdateFacts()
    record = raw["record"]
    is_of_this_boot = bool(record) and record["boot_id"] == reply["host"]["boot_id"]
    return UpdateFacts(
        is_cut_off=bool(record) and not record["finished"],
        planned=record.get("packages", {}) if record else {},
        owes_reboot=is_of_this_boot and record["reboot"],
        lost_modules=frozenset(record["modules"] if is_of_this_boot and record["finished"] else ()),
        packages_ask_for_reboot=raw["reboot_required"],
        versions=raw["versions"],
    )
