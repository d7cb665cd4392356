"""Choose a driver from what the repositories offer: source, version, modules and kernel."""

from collections.abc import Iterator
from dataclasses import replace

from provisioner.components.driver import companions
from provisioner.components.driver.candidates import (
    DriverCandidates,
    DriverUnusable,
    distro_kmod_packages,
)
from provisioner.components.driver.request import transaction_for
from provisioner.components.fabric_manager.installation import manages_fabric_manager
from provisioner.components.facts import Facts
from provisioner.components.imex import installation as imex
from provisioner.components.node import Node
from provisioner.components.packages import exclusions
from provisioner.components.packages.families import family
from provisioner.components.packages.families.base import Choice, RepositoryName
from provisioner.components.repositories.sources import find_offers
from provisioner.model.finding import PackageRequest, Refusal
from provisioner.packaging import catalog, package_names
from provisioner.packaging.catalog import Flavor, Origin
from provisioner.packaging.offers import Offers
from provisioner.packaging.sources import Source
from provisioner.packaging.versions import satisfies, upstream


def choose_driver(
    node: Node, facts: Facts, flavors: tuple[Flavor, ...], driver_may_stay: bool = False
) -> PackageRequest:
    """The packages of the best driver on offer, or a refusal that says why there is none.

    With `driver_may_stay`, only its companions are wrong, so the installed driver is the best.
    """
    if distro_kmod_packages(facts) and not driver_may_stay:
        raise _left_to_the_distribution(facts)
    package_family = family(node, facts)
    with_fabric = manages_fabric_manager(node, facts)
    with_imex = imex.must_be_added(node, facts)
    pattern, globs = wanted_names(node, facts)
    refusals: dict[Origin, Refusal] = {}
    for origin, needed in _places(node, facts):
        try:
            offers, sources, trouble = find_offers(node, facts, needed, pattern, globs)
        except Refusal as refusal:
            refusals.setdefault(origin, refusal)
            break
        candidates = DriverCandidates(node, facts, offers, origin, flavors, with_fabric, with_imex)
        with_hidden = replace(
            candidates, offers=package_family.offers_with_hidden(sources, pattern, globs)
        )
        if choice := _best(candidates, driver_may_stay):
            if missing := companions.succession(candidates, choice).missing:
                raise companions.refusal(
                    missing, choice, _hidden_by(with_hidden, offers, driver_may_stay)
                )
            return request_for(candidates, choice, sources)
        cause = _hidden_by(with_hidden, offers, driver_may_stay)
        refusals.setdefault(origin, candidates.refusal(trouble, cause))
        # An archive that is down for an hour must not move the node to another source for good.
        # Nor is another source a way round what the node's owner has excluded.
        if cause or (trouble and not candidates.drivers()):
            break
    if distro_kmod_packages(facts):
        raise _left_to_the_distribution(facts)
    raise _combined(list(refusals.values()), node, facts)


def _left_to_the_distribution(facts: Facts) -> Refusal:
    names = " ".join(distro_kmod_packages(facts))
    summary = (
        f"the module comes from the distribution's own packages ({names}), and no second driver "
        "is put beside it: make this change with dnf, or remove those packages and apply again"
    )
    return Refusal("packages.distro_kmod", summary, names, "a module of NVIDIA's packages")


def request_for(
    candidates: DriverCandidates, choice: Choice, sources: tuple[Source, ...]
) -> PackageRequest:
    offers = candidates.offers
    transaction = candidates.family.for_driver(transaction_for(candidates, choice), choice, offers)
    # EPEL is there only for DKMS.
    sources = tuple(s for s in sources if s.name != "epel" or not choice.prebuilt)
    gone = _unobtainable_after(candidates.node, candidates.facts, offers, choice.version)
    claims = imex.claims(candidates.node, candidates.facts, transaction.install)
    return PackageRequest(transaction, sources, choice.version, choice.target.release, gone, claims)


def _places(node: Node, facts: Facts) -> Iterator[tuple[Origin, tuple[RepositoryName, ...]]]:
    """Where to look, in order: each origin of drivers, with the repositories that it takes."""
    origins = family(node, facts).driver_repositories()
    for origin, needed in origins.items():
        if node.driver.source in ("auto", origin):
            yield origin, needed
    # nvlsm has version numbers of its own, so NVIDIA's serves the distribution's driver too.
    lacks_nvlsm = facts.gpus.nvlink5 and "nvlsm" not in facts.packages.installed
    may_borrow = (
        "distro" in origins
        and node.driver.source == "auto"
        and not facts.packages.from_first_release
    )
    if lacks_nvlsm and may_borrow and manages_fabric_manager(node, facts):
        yield "distro", ("cuda",)


def wanted_names(node: Node, facts: Facts) -> tuple[str, tuple[str, ...]]:
    """A pattern for NVIDIA's and the kernel's packages, and globs for any other companions."""
    pattern = f"(?!linux-){catalog.DRIVER_NAMES}|{family(node, facts).kernel_pattern()}"
    if facts.packages.from_first_release:
        return pattern, ()
    others = [n for n in catalog.followers(facts.packages.installed) if not catalog.is_nvidias(n)]
    globs = {
        package_names.purpose(name).partition(":")[0].replace("-", "*") + "*" for name in others
    }
    return f"{pattern}|{catalog.MORE_NAMES}", tuple(sorted(globs))


def _best(candidates: DriverCandidates, driver_may_stay: bool) -> Choice | None:
    if driver_may_stay and (installed := candidates.as_installed()):
        return installed
    choices = list(candidates.choices())
    if not choices:
        return None
    # A companion can lag its driver by days. That is a reason for an earlier patch, and no more.
    first = choices[0]
    alike = (c for c in choices if (c.recipe, c.prebuilt) == (first.recipe, first.prebuilt))
    return next((c for c in alike if not companions.succession(candidates, c).missing), first)


def _hidden_by(with_hidden: DriverCandidates, visible: Offers, driver_may_stay: bool) -> str:
    """The lines of the node's configuration without which there would be a choice."""
    if with_hidden.offers == visible:
        return ""
    choice = _best(with_hidden, driver_may_stay)
    if not choice:
        return ""
    wanted = package_names.without_versions(transaction_for(with_hidden, choice).install)
    return exclusions.of_hidden(with_hidden.facts, with_hidden.offers, visible, wanted)


def _unobtainable_after(node: Node, facts: Facts, offers: Offers, new: str) -> str:
    """What a change of version would replace that no repository has any more, in words."""
    old = facts.driver.library
    is_asked_for = node.updates.driver or not satisfies(old or "", node.driver.version)
    if not old or old == new or not is_asked_for:
        return ""
    on_offer = {
        name
        for name, found in offers.items()
        for offer in found
        if upstream(offer.version) == old and not package_names.leads_to(name, offer.depends)
    }
    if not any(map(catalog.LIBRARIES.fullmatch, on_offer)):
        return f"driver {old}"
    if facts.packages.from_first_release:
        return ""
    installed = package_names.without_transitional(facts.packages.installed)
    gone = [
        name
        for name in sorted(catalog.followers(installed) - on_offer)
        if upstream(installed[name]) == old and not package_names.is_essential(name)
    ]
    return f"{', '.join(gone)} {old}" if gone else ""


def _combined(refusals: list[Refusal], node: Node, facts: Facts) -> Refusal:
    """One refusal that gives each origin's reason. An origin that has the driver gives the id."""
    if not refusals:
        summary = f"{facts.host.os} has no driver from driver.source: {node.driver.source}"
        return Refusal("driver.unavailable", summary, "none", node.driver.version)
    closest = next((each for each in refusals if isinstance(each, DriverUnusable)), refusals[0])
    summary = "\n".join(refusal.finding.summary for refusal in refusals)
    return Refusal(closest.finding.id, summary, closest.finding.observed, closest.finding.wanted)
