"""A change of driver keeps what the node had: each package that follows it gets a successor."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from provisioner.components.driver.candidates import DriverCandidates
from provisioner.components.driver_extras import packages as extras
from provisioner.components.facts import Facts
from provisioner.components.packages.families.base import Choice
from provisioner.model.finding import Refusal
from provisioner.packaging import catalog, package_names
from provisioner.packaging.versions import branch, upstream


@dataclass(frozen=True)
class Succession:
    """What becomes of the installed companions under one choice of driver."""

    successors: dict[str, str] = field(default_factory=dict)  # by the installed package
    missing: tuple[str, ...] = ()  # those that need one, and have none


def installed(facts: Facts) -> set[str]:
    """What follows the driver's version on this node, apart from the modules themselves."""
    return _companions(package_names.without_transitional(facts.packages.installed))


def owed(facts: Facts) -> set[str]:
    """Companions that a change of driver was about to install when it was cut off."""
    return _companions(facts.packages.owed)


def _companions(packages: Mapping[str, str]) -> set[str]:
    return {name for name in catalog.followers(packages) if not catalog.is_module(name)}


def succession(candidates: DriverCandidates, choice: Choice) -> Succession:
    facts = candidates.facts
    if facts.packages.from_first_release:
        return Succession()
    by_purpose = defaultdict(list)
    for name in sorted({*candidates.offers, *candidates.installed}):
        if candidates.has(name, choice.version) and _belongs_to(name, choice):
            by_purpose[package_names.purpose(name)].append(name)
    successors, dropped = {}, extras.unwanted(candidates.node, facts)
    needed = {name for each in installed(facts) for name in facts.packages.depends.get(each, ())}
    for name in (installed(facts) | owed(facts)) - dropped:
        if fitting := by_purpose[package_names.purpose(name)]:
            successor = max(fitting, key=lambda other: _likeness(name, other, choice))
            # One that another companion needs cannot go. The guard against DKMS then says so.
            if name not in needed and _would_bring_dkms(candidates, choice, successor):
                dropped.add(name)
            else:
                successors[name] = successor
    return Succession(successors, tuple(lost(facts, successors, dropped)))


def lost(facts: Facts, kept: Collection[str], dropped: Collection[str]) -> list[str]:
    """The companions whose job would no longer be done, if only `kept` had successors."""
    followers = installed(facts)
    # An inner library comes and goes with the package that needs it, whose successor brings
    # whatever takes its place.
    covered = {*kept, *filter(package_names.is_essential, facts.packages.installed)}
    while True:
        needed = {name for each in covered for name in facts.packages.depends.get(each, ())}
        if needed <= covered:
            break
        covered |= needed
    covered -= {name for name in covered - {*kept} if package_names.is_used_directly(name)}
    return sorted(followers - covered - {*dropped})


def refusal(missing: Collection[str], choice: Choice, hidden_by: str) -> Refusal:
    listed = ", ".join(missing)
    summary = (
        f"driver {choice.version} has no successor on offer for {listed}, so nothing is changed: "
        f"mirror it, choose another version, or remove what the node does not need\n{hidden_by}"
    )
    return Refusal("packages.no_successor", summary.strip(), listed, choice.version)


def _belongs_to(name: str, choice: Choice) -> bool:
    is_of_branch = package_names.named_branch(name) in (None, branch(choice.version))
    return is_of_branch and catalog.flavor_of(name) in ("proprietary", choice.flavor)


def _likeness(name: str, other: str, choice: Choice) -> tuple[bool, ...]:
    """How well `other` takes over from `name`, among the packages of one purpose."""
    recipe = choice.recipe
    return (
        other in (*recipe.required, *recipe.optional),
        catalog.flavor_of(other) == choice.flavor,
        ("-server" in other) == ("-server" in recipe.libraries),
        other == name,
        bool(package_names.named_branch(other)) == bool(package_names.named_branch(name)),
    )


def _would_bring_dkms(candidates: DriverCandidates, choice: Choice, name: str) -> bool:
    """Whether installing this package beside prebuilt modules would install DKMS too.

    Its dependency on DKMS is also met by the modules' metapackage. But that follows the newest
    kernel, and so is not part of a choice for an older one.
    """
    keeps_modules = not choice.modules
    has_metapackage = len(choice.modules) > 1
    if not choice.prebuilt or keeps_modules or has_metapackage:
        return False
    if _stays(candidates, choice, name):
        return False
    needed = re.findall(r"[^\s,|]+", " ".join(o.depends for o in candidates.offered(name)))
    return package_names.is_dkms_metapackage(name) and any(map(catalog.is_dkms, needed))


def _stays(candidates: DriverCandidates, choice: Choice, name: str) -> bool:
    """Whether the package is right as it is, along with whatever satisfies its need for DKMS."""
    is_right = upstream(candidates.installed.get(name, "")) == choice.version
    has_dkms = any(map(catalog.is_dkms, candidates.installed))
    return is_right and not (has_dkms and candidates.node.driver.modules == "prebuilt")
