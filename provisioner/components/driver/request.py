"""What to tell the package manager, once a driver is chosen."""

import re

from provisioner.components.driver import companions
from provisioner.components.driver.candidates import DriverCandidates
from provisioner.components.driver_extras import packages as extras
from provisioner.components.packages.families.base import Choice
from provisioner.packaging import catalog, package_names
from provisioner.packaging.questions import Transaction
from provisioner.packaging.versions import branch, satisfies, upstream


def transaction_for(candidates: DriverCandidates, choice: Choice) -> Transaction:
    if candidates.facts.packages.from_first_release:
        return _as_first_released(candidates, choice)
    installed = candidates.installed
    prefer = _preferences(candidates, choice)
    successors = companions.succession(candidates, choice).successors
    wanted = _basic_packages(candidates, choice, prefer) | {*successors.values()}
    wanted |= _loose_followers(candidates, choice, prefer) | extras.wanted(candidates, choice)
    needed = package_names.without_versions((*wanted, *choice.modules))

    remove = companions.installed(candidates.facts)
    remove |= {name for name in installed if _displaces(candidates, choice, name)}
    remove |= {
        name for name in catalog.followers(installed) if upstream(installed[name]) != choice.version
    }
    if remove - needed or choice.version != candidates.facts.driver.library:
        # A transitional package would hold on to what it leads to.
        remove |= package_names.transitional(candidates.facts.packages.installed)
    # Naming a package that is already right would upgrade it to a later revision.
    right = {
        name
        for name, version in installed.items()
        if upstream(version) == choice.version and prefer.get(name, version) == version
    }
    install = tuple(sorted(wanted - right))
    return Transaction(
        install, tuple(sorted(remove - needed)), prefer, candidates.upgrades_everything()
    )


def _basic_packages(
    candidates: DriverCandidates, choice: Choice, prefer: dict[str, str]
) -> set[str]:
    """The packages that a bare node would get."""
    series = str(branch(choice.version))
    return {
        *choice.recipe.required,
        *choice.modules,
        *choice.target.install,
        *(name for name in candidates.extras if name not in candidates.installed),
        *(n for n in choice.recipe.optional if satisfies(upstream(prefer.get(n, "")), series)),
    }


def _loose_followers(
    candidates: DriverCandidates, choice: Choice, prefer: dict[str, str]
) -> set[str]:
    """Packages that would work beside any driver, but have so far kept step with it."""
    old = candidates.facts.driver.library
    found = set()
    for name, version in candidates.installed.items():
        if catalog.PINNING.fullmatch(name):
            pinned = choice.version if "." in name else branch(choice.version)
            successor = f"nvidia-driver-pinning-{pinned}"
            if successor != name and candidates.offered(successor):
                found.add(successor)
        elif catalog.fits_any_driver(name):
            has_successor = upstream(prefer.get(name, "")) == choice.version
            if has_successor and upstream(version) == old:
                found.add(name)
    return found


def _displaces(candidates: DriverCandidates, choice: Choice, name: str) -> bool:
    """Whether an installed package would leave a second, different module or pin behind."""
    changes = choice.version != candidates.facts.driver.library
    if catalog.PINNING.fullmatch(name):
        fits = satisfies(choice.version, name.rpartition("-")[2])
        may_stay = fits and not candidates.facts.packages.from_first_release
        return changes and not may_stay
    if not catalog.is_module(name):
        return False
    is_prebuilt = bool(catalog.PREBUILT.fullmatch(name))
    other_kind = candidates.node.driver.modules != "auto" and is_prebuilt != choice.prebuilt
    return changes or other_kind or catalog.flavor_of(name) != choice.flavor


def _preferences(candidates: DriverCandidates, choice: Choice) -> dict[str, str]:
    """The version of each NVIDIA package that goes with the driver, should the solver want it."""
    installed, module = candidates.installed, candidates.facts.boot.module
    # The other flavour's packages need the libraries at their own revision.
    changes_flavor = bool(module and module.flavor != choice.flavor)

    def versions(name: str) -> list[str]:
        """The package's revisions of this driver, the best first."""
        offered = [offer.version for offer in candidates.offered(name)]
        present = [installed.get(name, "")]
        ranked = offered + present if changes_flavor else present + offered
        return [version for version in ranked if upstream(version) == choice.version]

    revision = versions(choice.recipe.libraries)[0]
    # A full upgrade is no reason for another toolkit.
    prefer = {name: installed[name] for name in catalog.TOOLKIT if name in installed}
    for name in _preferable(candidates):
        if exact := versions(name):
            stays = exact[0] == installed.get(name)
            prefer[name] = revision if revision in exact and not stays else exact[0]
        elif catalog.is_nvidias(name) and (loose := _loose_versions(candidates, name)):
            near = [v for v in loose if satisfies(upstream(v), str(branch(choice.version)))]
            prefer[name] = (near or loose)[0]
    return prefer


def _preferable(candidates: DriverCandidates) -> list[str]:
    return [
        name
        for name in candidates.offers
        if not name.startswith("linux-")
        and name not in catalog.TOOLKIT
        and not catalog.PREBUILT.fullmatch(name)
    ]


def _loose_versions(candidates: DriverCandidates, name: str) -> list[str]:
    offered = [offer.version for offer in candidates.offered(name)]
    return [version for version in offered if not catalog.in_lockstep(name, version)]


def _as_first_released(candidates: DriverCandidates, choice: Choice) -> Transaction:
    """The one request that facts saved by the first release hold an answer to.

    Only `plan --facts` comes here. Such facts lack what it takes to find companions.
    """
    installed, series = candidates.installed, str(branch(choice.version))
    prefer = {name: installed[name] for name in catalog.TOOLKIT if name in installed}
    for name in _preferable(candidates):
        offered = [offer.version for offer in candidates.all_offered(name)]
        exact = [version for version in offered if upstream(version) == choice.version]
        loose = [version for version in offered if not catalog.in_lockstep(name, version)]
        near = [version for version in loose if satisfies(version, series)]
        if upstream(installed.get(name, "")) == choice.version:
            prefer[name] = installed[name]
        elif exact or loose:
            prefer[name] = (exact or near or loose)[0]
    wanted = _basic_packages(candidates, choice, prefer)
    wanted -= {name for name, version in installed.items() if upstream(version) == choice.version}
    needed = package_names.without_versions((*wanted, *choice.modules))
    remove = set()
    for name in installed.keys() - needed:
        version = installed[name]
        follows = re.fullmatch(catalog.DRIVER_NAMES, name) and catalog.in_lockstep(name, version)
        outdated = follows and upstream(version) != choice.version
        if _displaces(candidates, choice, name) or (outdated and name not in prefer):
            remove.add(name)
        elif outdated:
            wanted.add(name)
    upgrade = candidates.upgrades_everything()
    return Transaction(tuple(sorted(wanted)), tuple(sorted(remove)), prefer, upgrade)
