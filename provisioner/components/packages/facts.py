"""The installed packages, their holds, and the node's repository files."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from provisioner.model.reply import Raw
from provisioner.packaging.distributions import MACHINES
from provisioner.packaging.sources import Source, SourceEntry, key_digest, source_entries


@dataclass(frozen=True)
class Exclusion:
    """A line of the package manager's configuration that hides packages."""

    file: str
    line: int
    text: str
    patterns: list[str]
    repository: str = ""  # the only one that it applies to
    keeps_only: bool = False  # it hides all that does not match


@dataclass(frozen=True)
class ThirdPartyModule:
    name: str
    path: str
    package: str = ""  # that owns the file
    dkms: str = ""  # NAME/VERSION, if DKMS built it
    rebuilds: bool = False  # DKMS builds it for every new kernel


@dataclass(frozen=True)
class KernelModules:
    third_party: tuple[ThirdPartyModule, ...] = ()
    lacks: frozenset[str] = frozenset()  # of ib_umad and other kernels' third-party modules


@dataclass(frozen=True)
class PackageFacts:
    installed: Mapping[str, str]  # only kernel, NVIDIA, held and broken packages
    held: frozenset[str]
    broken: frozenset[str]
    half_unpacked: frozenset[str]  # those of the broken that have to be unpacked again
    our_holds: frozenset[str]
    sources: tuple[SourceEntry, ...]
    files: Mapping[str, str]  # the text of each repository file
    key_digests: Mapping[str, str]
    fingerprint: str  # answers about packages hold for as long as this stays the same
    can_hold: bool
    reboot_owed: bool  # a driver was removed while it was loaded
    depends: Mapping[str, list[str]]  # what each of the driver's packages needs of the others
    owed: Mapping[str, str]  # what a change of driver was about to install when it was cut off
    exclusions: tuple[Exclusion, ...]
    modules: Mapping[str, KernelModules]  # by kernel release
    from_first_release: bool  # see components/first_release.py


@dataclass(frozen=True)
class _Listing:
    installed: tuple[tuple[str, str], ...]
    held: frozenset[str]
    broken: frozenset[str]
    half_unpacked: frozenset[str]


# Across a fleet, most nodes have the same packages.
@lru_cache(256)
def _listing(text: str, architecture: str) -> _Listing:
    states, installed = {}, {}
    for line in text.splitlines():
        status, name, package_architecture, version = line.split("|")
        if package_architecture in (architecture, "all") or ":" in name:
            states[name], installed[name] = status, version
    return _Listing(
        installed=tuple(installed.items()),
        held=frozenset(name for name, status in states.items() if status[0] == "h"),
        broken=frozenset(name for name, status in states.items() if status[1] != "i"),
        half_unpacked=frozenset(
            name for name, status in states.items() if "H" in status or "R" in status
        ),
    )


def parse_packages(reply: Raw) -> PackageFacts:
    raw, our_holds = reply["packages"], reply["state"]["holds"]
    machine = MACHINES.get(reply["host"]["machine"])
    listing = _listing(raw["listing"], machine.apt if machine else "")
    installed = dict(listing.installed)
    files = raw["sources"]
    return PackageFacts(
        installed=installed,
        held=listing.held,
        broken=listing.broken,
        half_unpacked=listing.half_unpacked,
        our_holds=frozenset(our_holds),
        sources=tuple(
            entry for path, text in files.items() for entry in source_entries(path, text)
        ),
        files=files,
        key_digests=raw["keys"],
        fingerprint=raw["fingerprint"],
        can_hold=raw["can_hold"],
        reboot_owed=raw["reboot_owed"],
        from_first_release="from_first_release" in raw,
        depends=raw["depends"],
        owed={
            name: version
            for name, version in (operation.split("=") for operation in raw["owed"])
            if installed.get(name) != version
        },
        exclusions=tuple(Exclusion(**rule) for rule in raw["exclusions"]),
        modules={
            release: KernelModules(
                tuple(ThirdPartyModule(**module) for module in found["third_party"]),
                frozenset(found["lacks"]),
            )
            for release, found in raw["modules"].items()
        },
    )


def is_in_place(source: Source, packages: PackageFacts) -> bool:
    """Whether the node has this repository file of ours, and its key, as they should be."""
    digest = packages.key_digests.get(source.key_path)
    if source.key_data:
        has_key = digest == key_digest(source)
    else:
        has_key = bool(digest or not source.key_url)
    if source.shared_key_path and packages.key_digests.get(source.shared_key_path) != digest:
        return False
    return has_key and packages.files.get(source.path, "") == source.text
