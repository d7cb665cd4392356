"""The pairs of a driver and a kernel that a node could move to, and the packages of each.

An update changes versions only. The driver's origin, series, flavour and kind of module stay.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from provisioner.components.driver import choice, companions, operator
from provisioner.components.driver.candidates import DriverCandidates
from provisioner.components.fabric_manager.installation import manages_fabric_manager
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages import exclusions
from provisioner.components.packages.families import family
from provisioner.components.packages.families.base import Choice, Family, RepositoryName, Target
from provisioner.components.repositories.sources import find_offers
from provisioner.components.secure_boot import trust
from provisioner.model.finding import PackageRequest
from provisioner.packaging.catalog import LIBRARIES, Origin
from provisioner.packaging.offers import Offers
from provisioner.packaging.questions import Transaction
from provisioner.packaging.sources import Source
from provisioner.packaging.versions import PACKAGE_ORDER, numbers, upstream


@dataclass(frozen=True)
class Pair:
    driver: str  # empty where the driver is not ours
    kernel: str


class _Listing(NamedTuple):
    offers: Offers
    sources: tuple[Source, ...]
    complaints: str  # of repositories that could not be read


@dataclass(frozen=True)
class Pairs:
    """The node is asked for its repositories' offers only once a method needs them."""

    node: Node
    facts: Facts

    @property
    def present(self) -> Pair:
        driver = self.facts.driver.library if self._owns_driver else None
        return Pair(driver or "", self.facts.boot.next)

    @cached_property
    def family(self) -> Family:
        return family(self.node, self.facts)

    @cached_property
    def offers(self) -> Offers:
        """An update names exact versions, which apt would install in spite of its preferences."""
        offers, sources, _ = self._listing
        outranked = self.family.outranked(sources, *self._names)
        return {
            name: [offer for offer in found if (name, offer.version) not in outranked]
            for name, found in offers.items()
        }

    @property
    def complaints(self) -> str:
        return self._listing.complaints

    def newer_kernels(self) -> list[str]:
        """The newest first."""
        return self.family.newer_kernels(self.offers)

    def newer_drivers(self) -> list[str]:
        """Those that the inventory accepts, the newest first."""
        return self._newer_drivers_in(self.offers)

    def newer_revision(self) -> str:
        """A later package of the installed driver version. Empty if there is none."""
        installed = self.facts.packages.installed
        order = PACKAGE_ORDER[self.facts.distribution.manager]
        for name in sorted(filter(LIBRARIES.fullmatch, installed)):
            for offer in self._candidates.offered(name):
                is_same_driver = upstream(offer.version) == self.present.driver
                if is_same_driver and order(offer.version) > order(installed[name]):
                    return offer.version
        return ""

    def obstacle(self, pair: Pair) -> str:
        """Why the node cannot move to this pair. Empty if it can."""
        target = self._target(pair.kernel)
        if not target:
            return f"kernel {pair.kernel} is not on offer"
        if self._owns_driver:
            return self._obstacle_to_our_driver(pair, target)
        owner, module = self.node.driver.owner, self.facts.boot.module
        if owner == "external" and not (module and module.dkms):
            return f"the driver is not ours, and DKMS would not build it for {pair.kernel}"
        if owner != "guest" and not self._headers(pair.kernel):
            return f"the driver needs the headers of {pair.kernel}, and cannot get them"
        return ""

    def request(self, pair: Pair) -> PackageRequest:
        """For a pair that has no obstacle."""
        target, sources = self._target(pair.kernel), self._listing.sources
        assert target
        if not self._owns_driver:
            headers = () if self.node.driver.owner == "guest" else self._headers(pair.kernel)
            install = tuple(sorted({*target.install, *headers}))
            return PackageRequest(Transaction(install), sources, kernel=pair.kernel)
        chosen = self._choice(pair, target)
        assert chosen
        return choice.request_for(self._candidates, chosen, sources)

    def hidden_kernel(self) -> str:
        """The lines of the node's configuration that hide a newer kernel."""
        everything = self._with_hidden()
        newest = self.family.newer_kernels(everything)[:1]
        if not newest or newest == self.newer_kernels()[:1]:
            return ""
        hidden_by = exclusions.of_hidden(self.facts, everything, self.offers, everything)
        return hidden_by or f"the package manager's configuration hides kernel {newest[0]}"

    def hidden_driver(self) -> str:
        everything = self._with_hidden()
        newest = self._newer_drivers_in(everything)[:1]
        if not newest or newest == self.newer_drivers()[:1]:
            return ""
        hidden_by = exclusions.of_hidden(self.facts, everything, self.offers, everything)
        return hidden_by or f"the package manager's configuration hides driver {newest[0]}"

    @property
    def _owns_driver(self) -> bool:
        return self.node.driver.owner == "host"

    @cached_property
    def _place(self) -> tuple[Origin, tuple[RepositoryName, ...]]:
        """Where the installed driver comes from, with the repositories that this takes."""
        places = self.family.driver_repositories()
        source = self.node.driver.source
        origin = next((each for each in places if each == source), next(iter(places)))
        module = self.facts.boot.module
        # EPEL is there only for DKMS.
        uses_dkms = bool(module and module.dkms)
        return origin, tuple(name for name in places[origin] if name != "epel" or uses_dkms)

    @cached_property
    def _names(self) -> tuple[str, tuple[str, ...]]:
        pattern, globs = self.family.kernel_pattern(), tuple[str, ...]()
        if self._owns_driver:
            pattern, globs = choice.wanted_names(self.node, self.facts)
        return pattern, (*globs, *self.family.kernel_followers())

    @cached_property
    def _listing(self) -> _Listing:
        repositories = self._place[1] if self._owns_driver else ()
        return _Listing(*find_offers(self.node, self.facts, repositories, *self._names))

    def _with_hidden(self) -> Offers:
        return self.family.offers_with_hidden(self._listing.sources, *self._names)

    @cached_property
    def _candidates(self) -> DriverCandidates:
        node, facts, module = self.node, self.facts, self.facts.boot.module
        assert module, "an update waits for a whole driver"
        with_fabric = manages_fabric_manager(node, facts)
        origin = self._place[0]
        return DriverCandidates(node, facts, self.offers, origin, (module.flavor,), with_fabric)

    def _newer_drivers_in(self, offers: Offers) -> list[str]:
        if not self._owns_driver:
            return []
        # One that lacks only Fabric Manager is listed, so that the user learns why it is left.
        candidates = replace(self._candidates, offers=offers, with_fabric=False)
        present = numbers(self.present.driver)
        return [each for each in candidates.versions_like_installed() if numbers(each) > present]

    def _target(self, release: str) -> Target | None:
        if release == self.facts.boot.next:
            return Target(release)
        return self.family.kernel_target(self.offers, self._listing.sources, release)

    def _choice(self, pair: Pair, target: Target) -> Choice | None:
        return self._candidates.like_installed(pair.driver, target)

    def _obstacle_to_our_driver(self, pair: Pair, target: Target) -> str:
        candidates, module = self._candidates, self.facts.boot.module
        assert module
        if pair.driver not in candidates.versions_like_installed():
            what = "with its Fabric Manager" if candidates.with_fabric else "whole"
            return f"driver {pair.driver} is not on offer {what}"
        chosen = self._choice(pair, target)
        if not chosen:
            what = "DKMS package or headers" if module.dkms else "prebuilt module"
            return f"driver {pair.driver} has no {what} for kernel {pair.kernel}"
        if module.dkms and trust.refuses_dkms(self.node, self.facts):
            return "Secure Boot would refuse the module that DKMS builds"
        missing = ", ".join(companions.succession(candidates, chosen).missing)
        return f"driver {pair.driver} has no successor for {missing}" if missing else ""

    def _headers(self, release: str) -> tuple[str, ...]:
        offers = self.offers
        if self.node.driver.owner == "operator":
            offers = operator.only_from(self.family.container_sources(), offers)
        return self.family.published_headers(offers, release)
