"""The packages of the line of kernels that a node with dnf follows."""

import re

from provisioner.components.facts import Facts
from provisioner.packaging import catalog, kernel_lines
from provisioner.packaging.offers import Offers
from provisioner.packaging.versions import kernel_order, numbers, without_machine

_ANY_HEADERS = re.compile(r"kernel[\d.]*-headers")


def _same_minor(first: str, second: str) -> bool:
    """A minor release keeps the kernel's build number: 570 in 5.14.0-570.17.1.el9_6."""
    return numbers(first)[:4] == numbers(second)[:4]


class Kernels:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.installed = facts.packages.installed
        line = facts.distribution.kernel_line(facts.boot.next)
        assert line, "host/assess.py refuses a node with any other kernel"
        self.line = line

    def order(self, release: str) -> tuple[tuple[int, ...], ...]:
        order = kernel_order(release)
        # The first release did not tell a respun kernel from its original.
        return order[:1] if self.facts.packages.from_first_release else order

    def pattern(self) -> str:
        """The names of what a module is built with. Saved facts find their answers by this text."""
        line = self.line
        if not line.series:
            return rf"{line.package}-(devel-\d.*|devel-matched)|kernel-headers|gcc-c\+\+"
        prefix = f"({'|'.join(map(re.escape, line.prefixes))})"
        of_one_release = rf"{prefix}-(devel|{line.extra_modules})-{line.releases}"
        return rf"{of_one_release}|{prefix}-headers|gcc-c\+\+|dkms"

    def with_headers(self, offers: Offers, same_minor: bool) -> list[str]:
        """The releases whose headers are on offer, oldest first."""
        line = self.line
        devel = re.compile(rf"(?:{'|'.join(map(re.escape, line.prefixes))})-devel-(\d.*)")
        releases = {found[1] + line.suffix for found in map(devel.fullmatch, offers) if found}
        if same_minor and not line.series:
            releases = {each for each in releases if _same_minor(each, self.facts.boot.next)}
        return sorted(filter(line.has, sorted(releases)), key=self.order)

    def parts(self, release: str) -> tuple[str, ...]:
        """Those packages of this kernel that the node has of its next one."""
        old = self.facts.boot.next.removesuffix(self.line.suffix)
        new = release.removesuffix(self.line.suffix)
        parts = [name for name in self.installed if name.endswith(old) and "devel" not in name]
        return tuple(sorted(name.replace(old, new) for name in parts))

    def followers(self, offers: Offers, release: str) -> list[str]:
        """The installed packages that have one version at a time, at this kernel's."""
        line = self.line
        names = (line.headers, f"{line.package}-devel-matched", *line.followers)
        found = (_of_release(offers, name, release) for name in names if name in self.installed)
        return [item for item in found if item]

    def headers(self, offers: Offers, release: str) -> tuple[str, ...]:
        """The packages with this exact kernel's headers, or nothing if any is not on offer."""
        for prefix in self.line.prefixes:
            devel = self.line.part("devel", release, prefix)
            if not offers.get(devel):
                continue
            name = self.line.headers if prefix == self.line.package else f"{prefix}-headers"
            # Those of two lines exclude each other, and other packages may need the installed one.
            rivals = set(filter(_ANY_HEADERS.fullmatch, self.installed)) - {name}
            if not name or rivals:
                return (devel,)
            if headers := _of_release(offers, name, release):
                return devel, headers
        return ()

    def extra_modules(self, release: str) -> str:
        return self.line.part(self.line.extra_modules, release)

    def matched_headers(self, release: str) -> dict[str, str]:
        """EPEL's dkms asks for this package, and its newest version would bring a newer kernel.

        It does so wherever Red Hat's kernel is installed, even if the node boots another.
        """
        if not self.line.series:
            return {f"{self.line.package}-devel-matched": without_machine(release)}
        installed = filter(None, map(catalog.kernel_release, self.installed))
        red_hats = sorted(filter(kernel_lines.REBUILT.has, installed), key=kernel_order)
        return {"kernel-devel-matched": without_machine(red_hats[-1])} if red_hats else {}


def _of_release(offers: Offers, name: str, release: str) -> str:
    """`NAME=VERSION`, if the package is on offer at this kernel's version. It may have an epoch."""
    for offer in offers.get(name, []):
        if offer.version.rpartition(":")[2] == without_machine(release):
            return f"{name}={offer.version}"
    return ""
