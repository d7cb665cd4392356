"""Choose a driver from what the repositories offer: source, version, modules and kernel."""

from collections.abc import Iterator
from dataclasses import replace

from provisioner.components.driver import companions
from provisioner.components.driver import request as driver_request
from provisioner.components.driver.candidates import DriverCandidates
from provisioner.components.fabric_manager.installation import manages_fabric_manager
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages import exclusions
from provisioner.components.packages.families import family
from provisioner.components.packages.families.base import Choice, Name
from provisioner.components.repositories.sources import find_offers
from provisioner.model.finding import Finding, PackageRequest, Refusal
from provisioner.packaging import catalog, package_names
from provisioner.packaging.catalog import Flavor, Origin
from provisioner.packaging.offers import Offers
from provisioner.packaging.versions import satisfies, upstream


def choose(
    node: Node, facts: Facts, flavors: tuple[Flavor, ...], is_sound: bool = False
) -> PackageRequest:
    """`is_sound` says that the driver itself may stay, and only its companions are wrong."""
    ours, with_fabric = family(node, facts), manages_fabric_manager(node, facts)
    pattern, globs = _wanted_names(node, facts)
    refusals: dict[Origin, Finding] = {}
    for origin, needed in _places(node, facts):
        try:
            offers, sources, trouble = find_offers(node, facts, needed, pattern, globs)
        except Refusal as refusal:
            refusals.setdefault(origin, refusal.finding)
            break
        candidates = DriverCandidates(node, facts, offers, origin, flavors, with_fabric)
        with_hidden = replace(candidates, offers=ours.offers_with_hidden(sources, pattern, globs))
        if choice := _best(candidates, is_sound):
            if missing := companions.succession(candidates, choice).missing:
                raise companions.refusal(missing, choice, _hidden_by(with_hidden, offers, is_sound))
            request = ours.for_driver(driver_request.build(candidates, choice), choice, offers)
            # EPEL is there only for DKMS.
            sources = tuple(s for s in sources if s.name != "epel" or not choice.prebuilt)
            gone = _unobtainable_after(node, facts, offers)
            return PackageRequest(request, sources, choice.version, choice.target.release, gone)
        cause = _hidden_by(with_hidden, offers, is_sound)
        refusals.setdefault(origin, candidates.refusal(trouble, cause).finding)
        # An archive that is down for an hour must not move the node to another source for good.
        # Nor is another source a way round what the node's owner has excluded.
        if cause or (trouble and not candidates.drivers()):
            break
    raise _combined(list(refusals.values()), node, facts)


def _places(node: Node, facts: Facts) -> Iterator[tuple[Origin, tuple[Name, ...]]]:
    """Where to look, in order: each origin of drivers, with the repositories that it takes."""
    origins = family(node, facts).driver_repositories()
    yield from (item for item in origins.items() if node.driver.source in ("auto", item[0]))
    # nvlsm has version numbers of its own, so NVIDIA's serves the distribution's driver too.
    lacks_nvlsm = facts.gpus.nvlink5 and "nvlsm" not in facts.packages.installed
    may_borrow = (
        "distro" in origins and node.driver.source == "auto" and facts.packages.has_relations
    )
    if lacks_nvlsm and may_borrow and manages_fabric_manager(node, facts):
        yield "distro", ("cuda",)


def _wanted_names(node: Node, facts: Facts) -> tuple[str, tuple[str, ...]]:
    """A pattern for NVIDIA's and the kernel's packages, and globs for any other companions."""
    pattern = f"(?!linux-){catalog.DRIVER_NAMES}|{family(node, facts).kernel_pattern()}"
    if not facts.packages.has_relations:
        return pattern, ()
    others = [n for n in catalog.followers(facts.packages.installed) if not catalog.is_nvidias(n)]
    globs = {
        package_names.purpose(name).partition(":")[0].replace("-", "*") + "*" for name in others
    }
    return f"{pattern}|{catalog.MORE_NAMES}", tuple(sorted(globs))


def _best(candidates: DriverCandidates, is_sound: bool) -> Choice | None:
    if is_sound and (installed := candidates.as_installed()):
        return installed
    choices = list(candidates.choices())
    if not choices:
        return None
    # A companion can lag its driver by days. That is a reason for an earlier patch, and no more.
    first = choices[0]
    alike = (c for c in choices if (c.recipe, c.prebuilt) == (first.recipe, first.prebuilt))
    return next((c for c in alike if not companions.succession(candidates, c).missing), first)


def _hidden_by(with_hidden: DriverCandidates, visible: Offers, is_sound: bool) -> str:
    """The lines of the node's configuration without which there would be a choice."""
    if with_hidden.offers == visible or not (choice := _best(with_hidden, is_sound)):
        return ""
    wanted = {item.split("=")[0] for item in driver_request.build(with_hidden, choice).install}
    return exclusions.of_hidden(with_hidden.facts, with_hidden.offers, visible, wanted)


def _unobtainable_after(node: Node, facts: Facts, offers: Offers) -> str:
    """What a change of version replaces, and the way back would not find."""
    old = facts.driver.library
    if not old or satisfies(old, node.driver.version):
        return ""
    on_offer = {
        name
        for name, found in offers.items()
        for offer in found
        if upstream(offer.version) == old and not package_names.leads_to(name, offer.depends)
    }
    if not any(map(catalog.LIBRARIES.fullmatch, on_offer)):
        return f"driver {old}"
    installed = package_names.real(facts.packages.installed) if facts.packages.has_relations else {}
    gone = [
        name
        for name in sorted(catalog.followers(installed) - on_offer)
        if upstream(installed[name]) == old and not package_names.is_essential(name)
    ]
    return f"{', '.join(gone)} {old}" if gone else ""


def _combined(refusals: list[Finding], node: Node, facts: Facts) -> Refusal:
    """One refusal that gives each origin's reason, under the most telling id."""
    if not refusals:
        summary = f"{facts.host.os} has no driver from driver.source: {node.driver.source}"
        return Refusal("driver.unavailable", summary, "none", node.driver.version)
    telling = ("kernel.unsupported", "fabric_manager.unavailable")
    first = next((r for r in refusals if r.id in telling), refusals[0])
    return Refusal(first.id, "\n".join(r.summary for r in refusals), first.observed, first.wanted)
