"""The versions of packages that the repositories offer."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from provisioner.packaging.catalog import Origin
from provisioner.packaging.questions import Answer
from provisioner.packaging.versions import package_order


@dataclass(frozen=True)
class Offer:
    name: str
    version: str
    origin: Origin
    repository: str  # its URI for apt, and its id for dnf
    depends: str = ""


Offers = Mapping[str, list[Offer]]


def parse_offers(answer: Answer, with_hidden: bool = False) -> Offers:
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
