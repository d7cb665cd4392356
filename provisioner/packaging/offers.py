"""The versions of packages that the repositories offer."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from provisioner.packaging.catalog import Origin
from provisioner.packaging.questions import Answer
from provisioner.packaging.versions import deb_order, rpm_order

_OPTIONAL_POCKET = re.compile(r"-(backports|proposed)\S*/")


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
    is_from_dnf = "rpms" in answer
    offers = _dnf_offers(answer) if is_from_dnf else _apt_offers(answer)
    order = rpm_order if is_from_dnf else deb_order
    hidden = set() if with_hidden else {tuple(row) for row in answer.get("hidden", ())}
    found = defaultdict(list)
    for offer in offers:
        # apt hides a version everywhere, and dnf in one repository.
        hidden_everywhere = (offer.name, offer.version) in hidden
        if not hidden_everywhere and (offer.name, offer.version, offer.repository) not in hidden:
            found[offer.name].append(offer)
    for versions in found.values():
        if len(versions) > 1:
            versions.sort(key=lambda offer: order(offer.version), reverse=True)
    return dict(found)


def _dnf_offers(answer: Answer) -> Iterator[Offer]:
    for name, version, repository in answer["rpms"]:
        is_nvidias = re.search("cuda|nvidia", repository.lower())
        yield Offer(name, version, "nvidia" if is_nvidias else "distro", repository)


def _apt_offers(answer: Answer) -> Iterator[Offer]:
    depends = _dependencies(answer["records"])
    rows = re.findall(r"(\S+) \| +(\S+) \| (.*) Packages", answer["madison"])
    in_regular_pockets = {name for name, _, index in rows if not _OPTIONAL_POCKET.search(index)}
    for name, version, index in rows:
        # apt leaves these pockets alone unless a package is nowhere else, and so do we.
        if name in in_regular_pockets and _OPTIONAL_POCKET.search(index):
            continue
        # A distribution's index is `URI suite/component architecture`. NVIDIA's are flat.
        words = index.split()
        origin: Origin = "distro" if len(words) == 3 else "nvidia"
        needs = depends.get((name.partition(":")[0], version), "")
        yield Offer(name, version, origin, words[0].rstrip("/"), needs)


# One answer is read many times, and most nodes of a fleet give the same one.
@lru_cache(32)
def _dependencies(records: str) -> dict[tuple[str, str], str]:
    """The Depends field of each of apt-cache's records, by the package's name and version."""
    from debian.deb822 import Deb822  # slow, and not needed for a converged node

    # The node sends three fields of each record, without the empty lines between records.
    paragraphs = map(Deb822, re.split(r"(?m)^(?=Package: )", records))
    return {
        (record.get("Package", ""), record.get("Version", "")): record.get("Depends", "")
        for record in paragraphs
    }
