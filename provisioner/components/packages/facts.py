"""Parsers for installed packages, repository files and what the repositories offer."""

import base64
import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from provisioner.catalog.packages import Origin
from provisioner.catalog.versions import package_order
from provisioner.facts.questions import Answer, Source
from provisioner.remote.network import stored


@dataclass(frozen=True)
class SourceEntry:
    file: str
    uri: str
    suite: str  # for dnf, the repository's id
    components: tuple[str, ...] = ()
    signed_by: str = ""
    enabled: bool = True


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
class Packages:
    installed: Mapping[str, str]  # only kernel, NVIDIA, held and broken packages
    held: frozenset[str]
    broken: frozenset[str]
    half_unpacked: frozenset[str]  # those of the broken that have to be unpacked again
    our_holds: frozenset[str]
    sources: tuple[SourceEntry, ...]
    files: Mapping[str, str]
    key_digests: Mapping[str, str]
    fingerprint: str
    can_hold: bool
    reboot_owed: bool
    # Facts saved by the first release end here. They hold answers to that release's questions
    # only, so whatever would ask another question stays off for them.
    has_relations: bool = False
    depends: Mapping[str, list[str]] = field(default_factory=dict)  # of the driver's packages
    owed: Mapping[str, str] = field(default_factory=dict)  # by a driver's change that was cut off
    exclusions: tuple[Exclusion, ...] = ()
    modules: Mapping[str, KernelModules] = field(default_factory=dict)  # by kernel release


@dataclass(frozen=True)
class Offer:
    name: str
    version: str
    origin: Origin
    repository: str  # its URI for apt, and its id for dnf
    depends: str = ""


Offers = Mapping[str, list[Offer]]


def parse(raw: Mapping[str, Any], architecture: str, our_holds: list[str]) -> Packages:
    states, installed = {}, {}
    for line in raw.get("listing", "").splitlines():
        status, name, package_architecture, version = line.split("|")
        if package_architecture in (architecture, "all") or ":" in name:
            states[name], installed[name] = status, version
    files = raw.get("sources", {})
    return Packages(
        installed=installed,
        held=frozenset(name for name, status in states.items() if status[0] == "h"),
        broken=frozenset(name for name, status in states.items() if status[1] != "i"),
        half_unpacked=frozenset(
            n for n, status in states.items() if "H" in status or "R" in status
        ),
        our_holds=frozenset(our_holds),
        sources=tuple(
            entry for path, text in files.items() for entry in source_entries(path, text)
        ),
        files=files,
        key_digests=raw.get("keys", {}),
        fingerprint=raw.get("fingerprint", ""),
        can_hold=raw.get("can_hold", True),
        reboot_owed=raw.get("reboot_owed", False),
        has_relations="depends" in raw,
        depends=raw.get("depends", {}),
        owed={
            name: version
            for name, version in (operation.split("=") for operation in raw.get("owed", ()))
            if installed.get(name) != version
        },
        exclusions=tuple(Exclusion(**rule) for rule in raw.get("exclusions", ())),
        modules={
            release: KernelModules(
                tuple(ThirdPartyModule(**module) for module in found["third_party"]),
                frozenset(found["lacks"]),
            )
            for release, found in raw.get("modules", {}).items()
        },
    )


def key_digest(source: Source) -> str:
    """That of the key's file, if the inventory holds the key itself."""
    key = stored(base64.b64decode(source.key_data), source.key_path)
    return hashlib.sha256(key).hexdigest() if source.key_data else ""


def is_in_place(source: Source, packages: Packages) -> bool:
    digest = packages.key_digests.get(source.key_path)
    if source.key_data:
        has_key = digest == key_digest(source)
    else:
        has_key = bool(digest or not source.key_url)
    if source.shared_key_path and packages.key_digests.get(source.shared_key_path) != digest:
        return False
    return has_key and packages.files.get(source.path, "") == source.text


def uris(source: Source) -> list[str]:
    return sorted({entry.uri for entry in source_entries(source.path, source.text)})


def source_entries(path: str, text: str) -> Iterator[SourceEntry]:
    return (_dnf_entries if path.endswith(".repo") else _apt_entries)(path, text)


def _dnf_entries(path: str, text: str) -> Iterator[SourceEntry]:
    for id, body in re.findall(r"(?ms)^\[([^]\n]+)\](.*?)(?=^\[|\Z)", text):
        fields = dict(re.findall(r"(?m)^(\w+)[ \t]*=[ \t]*(\S*)", body))
        uri = fields.get("baseurl") or fields.get("mirrorlist") or fields.get("metalink", "")
        enabled = fields.get("enabled", "1").lower() in ("1", "true", "yes")
        yield SourceEntry(path, uri.rstrip("/"), id, enabled=enabled)


def _apt_entries(path: str, text: str) -> Iterator[SourceEntry]:
    if not path.endswith(".sources"):
        for options, uri, suite, rest in re.findall(
            r"(?m)^[ \t]*deb[ \t]+(?:\[([^]]*)\][ \t]+)?(\S+)[ \t]+(\S+)(.*)", text
        ):
            key = re.search(r"signed-by=(\S+)", options)
            yield SourceEntry(
                path, uri.rstrip("/"), suite, tuple(rest.split()), key[1] if key else ""
            )
        return
    for stanza in re.split(r"\n[ \t\r]*\n", text):
        pairs = re.findall(r"(?m)^([\w-]+):[ \t]*(.*(?:\n[ \t].*)*)", stanza)
        fields = defaultdict(str, {name.lower(): value.rstrip() for name, value in pairs})
        if "deb" in fields["types"].split() and fields["enabled"].lower() not in ("no", "false"):
            components = tuple(fields["components"].split())
            for uri in fields["uris"].split():
                for suite in fields["suites"].split():
                    yield SourceEntry(path, uri.rstrip("/"), suite, components, fields["signed-by"])


def offers(answer: Answer, with_hidden: bool = False) -> Offers:
    """Each package's versions, newest first. Hidden are those that the node's settings exclude."""
    found = defaultdict(list)
    hidden = set() if with_hidden else {tuple(row) for row in answer.get("hidden", ())}
    for offer in _dnf_offers(answer) if "rpms" in answer else _apt_offers(answer):
        if not hidden & {
            (offer.name, offer.version),
            (offer.name, offer.version, offer.repository),
        }:
            found[offer.name].append(offer)
    for versions in found.values():
        versions.sort(key=lambda offer: package_order(offer.version), reverse=True)
    return dict(found)


def _dnf_offers(answer: Answer) -> Iterator[Offer]:
    for name, version, repository in answer["rpms"]:
        is_nvidias = re.search("cuda|nvidia", repository.lower())
        yield Offer(name, version, "nvidia" if is_nvidias else "distro", repository)


def _apt_offers(answer: Answer) -> Iterator[Offer]:
    depends = {}
    for record in re.split(r"(?m)^(?=Package: )", answer["records"]):
        fields = dict(re.findall(r"(?m)^(\w+): (.*)", record))
        depends[fields.get("Package"), fields.get("Version")] = fields.get("Depends", "")
    rows = re.findall(r"(\S+) \| +(\S+) \| (.*) Packages", answer["madison"])
    # apt leaves these pockets alone unless a package is nowhere else, and so do we.
    regular = {row for row in rows if not re.search(r"-(backports|proposed)\S*/", row[2])}
    names = {name for name, _, _ in regular}
    for name, version, index in (row for row in rows if row in regular or row[0] not in names):
        # A distribution's index is `URI suite/component architecture`. NVIDIA's are flat.
        words = index.split()
        origin: Origin = "distro" if len(words) == 3 else "nvidia"
        needs = depends.get((name.partition(":")[0], version), "")
        yield Offer(name, version, origin, words[0].rstrip("/"), needs)
