"""The state of the node's last update."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from provisioner.model.reply import Raw


@dataclass(frozen=True)
class UpdateFacts:
    is_cut_off: bool = False  # its transaction has begun, and has not ended well
    planned: Mapping[str, str] = field(default_factory=dict)  # what that was to install
    owes_reboot: bool = False
    only_kernel: str = ""  # its new kernel, if nothing else of it needs a reboot
    is_of_this_boot: bool = False
    modules: frozenset[str] = frozenset()  # third parties' that it may have lost
    # For those of them whose source DKMS still has, the kernels that it is built for.
    dkms_builds: Mapping[str, list[str]] = field(default_factory=dict)
    packages_ask_for_reboot: bool = False  # whoever installed them
    versions: Mapping[str, str] | None = None  # installed, of the packages that this run updates


def parse_updates(reply: Raw) -> UpdateFacts:
    raw = reply.get("updates")
    if not raw:
        return UpdateFacts()
    record = raw["record"]
    is_of_this_boot = bool(record) and record["boot_id"] == reply["host"]["boot_id"]
    is_cut_off = bool(record) and not record["finished"]
    # A person may have finished the packages by hand, and the record then knows nothing of this.
    is_asked_since = is_cut_off and record.get("system", False) and raw["reboot_required"]
    return UpdateFacts(
        is_cut_off=is_cut_off,
        planned=record.get("packages", {}) if record else {},
        owes_reboot=is_of_this_boot and (record["reboot"] or is_asked_since),
        only_kernel=record.get("kernel", "") if record and not record.get("system") else "",
        is_of_this_boot=is_of_this_boot,
        modules=frozenset(record.get("modules", ()) if record else ()),
        dkms_builds=raw.get("dkms_builds", {}),
        packages_ask_for_reboot=raw["reboot_required"],
        versions=raw["versions"],
    )
