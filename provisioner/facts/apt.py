"""Parsers for dpkg's state, apt's sources and what apt offers."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from provisioner.catalog.packages import Origin
from provisioner.catalog.versions import package_order
from provisioner.facts.model import Packages, SourceEntry
from provisioner.facts.questions import Answer


@dataclass(frozen=True)
class Offer:
    name: str
    version: str
    origin: Origin
    depends: str = ""


Offers = Mapping[str, list[Offer]]


def packages(raw: Mapping[str, Any], architecture: str, our_holds: list[str]) -> Packages:
    states, installed = {}, {}
    for line in raw.get("dpkg", "").splitlines():
        status, name, package_architecture, version = line.split("|")
        if status[1] not in "nc" and package_architecture in (architecture, "all"):
            states[name], installed[name] = status, version
    files = raw.get("sources", {})
    return Packages(
        installed=installed,
        held=frozenset(name for name, status in states.items() if status[0] == "h"),
        broken=frozenset(name for name, status in states.items() if status[1] != "i"),
        our_holds=frozenset(our_holds),
        sources=tuple(
            entry for path, text in files.items() for entry in source_entries(path, text)
        ),
        files=files,
        key_digests=raw.get("keys", {}),
        fingerprint=raw.get("fingerprint", ""),
    )


def source_entries(path: str, text: str) -> Iterator[SourceEntry]:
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


def offers(answer: Answer) -> Offers:
    """Each package's versions, newest first."""
    depends = {}
    for record in re.split(r"(?m)^(?=Package: )", answer["records"]):
        fields = dict(re.findall(r"(?m)^(\w+): (.*)", record))
        depends[fields.get("Package"), fields.get("Version")] = fields.get("Depends", "")
    rows = re.findall(r"(\S+) \| +(\S+) \| (.*) Packages", answer["madison"])
    # apt leaves these pockets alone unless a package is nowhere else, and so do we.
    regular = {row for row in rows if not re.search(r"-(backports|proposed)\S*/", row[2])}
    names = {name for name, _, _ in regular}
    found = defaultdict(list)
    for name, version, index in (row for row in rows if row in regular or row[0] not in names):
        # A distribution's index is `URI suite/component architecture`. NVIDIA's are flat.
        origin: Origin = "distro" if len(index.split()) == 3 else "nvidia"
        found[name].append(Offer(name, version, origin, depends.get((name, version), "")))
    for versions in found.values():
        versions.sort(key=lambda offer: package_order(offer.version), reverse=True)
    return dict(found)
