"""How a driver that is wrong on disk is repaired: by a module build, or by packages."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from provisioner.components.driver.choice import choose_driver
from provisioner.components.driver.fixes import BuildModule
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.secure_boot import enrollment, key_setup, trust
from provisioner.model.finding import Deferred, Disruption, Finding, Later, PackageRequest, Refusal
from provisioner.packaging import catalog, package_names
from provisioner.packaging.catalog import Flavor
from provisioner.packaging.distributions import Distribution
from provisioner.packaging.versions import upstream


@dataclass(frozen=True)
class Problem:
    """What is wrong with the driver on disk."""

    finding: Finding
    lacks_module: bool = False  # the next kernel has no module for the installed libraries
    driver_may_stay: bool = False  # only a package beside the driver is wrong


def repair(
    problem: Problem, node: Node, facts: Facts, flavors: tuple[Flavor, ...]
) -> Iterator[Finding | Later]:
    """The problem's finding with its fix, and whatever else that fix leads to."""
    library = facts.driver.library
    if problem.lacks_module and library and _can_build(node, facts, flavors):
        yield replace(problem.finding, fix=BuildModule(library, facts.boot.next))
        yield from _reboot_if_needed(library, facts, flavors)
    else:
        yield from _install(problem, node, facts, flavors)


def _install(
    problem: Problem, node: Node, facts: Facts, flavors: tuple[Flavor, ...]
) -> Iterator[Finding | Later]:
    try:
        request = choose_driver(node, facts, flavors, problem.driver_may_stay)
    except (Refusal, Deferred):
        yield problem.finding
        raise

    # A driver that works is not given up before its successor's key is trusted.
    if (
        facts.driver.loaded
        and _uses_dkms(problem, request, facts)
        and trust.refuses_dkms(node, facts)
    ):
        if not enrollment.is_possible(node):
            yield problem.finding
            yield replace(trust.UNTRUSTED, blocks=True)
            return
        module = facts.boot.module
        if module and module.version == facts.driver.library:
            yield problem.finding
            yield from key_setup.steps_to_trust_dkms(node, facts)
            summary, ids = f"install driver {request.driver}, and reboot", (problem.finding.id,)
            yield Later(summary, Disruption.REBOOT, ids, installs=True, package_request=request)
            return

    yield replace(problem.finding, package_request=request)
    old_kernel, new_kernel = facts.boot.next, request.kernel or ""
    if new_kernel != old_kernel:
        reason = "kernel.upgrade is full" if request.transaction.upgrade else "the modules need it"
        summary = f"kernel {old_kernel} gives way to {new_kernel}: {reason}"
        yield Finding("kernel.outdated", summary, old_kernel, new_kernel, package_request=request)
    yield from _reboot_if_needed(request.driver or "", facts, flavors)


def _uses_dkms(problem: Problem, request: PackageRequest, facts: Facts) -> bool:
    """Whether DKMS would build the module that this request leads to."""
    install = request.transaction.install
    if any(map(catalog.is_dkms, install)):
        return True
    if not problem.lacks_module or any(map(catalog.PREBUILT.fullmatch, install)):
        return False
    # No package of the transaction brings the module, so an installed DKMS package builds it.
    return any(map(catalog.is_dkms, package_names.without_transitional(facts.packages.installed)))


def _reboot_if_needed(version: str, facts: Facts, flavors: tuple[Flavor, ...]) -> Iterator[Later]:
    loaded = facts.driver.loaded
    if not loaded or loaded.version != version or loaded.flavor not in flavors:
        yield reboot_to_load(version)


def reboot_to_load(version: str) -> Later:
    ids = ("driver.not_loaded", "driver.mismatch", "kernel.nouveau_loaded")
    return Later(f"reboot to load driver {version}", Disruption.REBOOT, mends=ids)


def _can_build(node: Node, facts: Facts, flavors: tuple[Flavor, ...]) -> bool:
    """Whether DKMS can build the module from what is installed, and should."""
    if facts.driver.loaded and trust.refuses_dkms(node, facts):
        # Its key would have to be enrolled, and signed packages are the better way.
        if not enrollment.is_possible(node):
            return False
        if signed_alternative(node, facts, flavors):
            return False
    has_source = any(
        catalog.is_dkms(name)
        and upstream(version) == facts.driver.library
        and catalog.flavor_of(name) in flavors
        for name, version in facts.packages.installed.items()
    )
    has_headers = facts.boot.next in facts.boot.headers
    return has_source and has_headers and node.driver.modules != "prebuilt"


def signed_alternative(
    node: Node, facts: Facts, flavors: tuple[Flavor, ...]
) -> PackageRequest | None:
    """The distribution's prebuilt modules in place of DKMS's, since they need no key."""
    if node.driver.owner != "host" or node.driver.modules != "auto":
        return None
    if node.secure_boot.signing.key or facts.secure_boot.pending:
        return None  # someone has chosen to use a key
    if not _has_signed_modules(facts.distribution):
        return None
    change = {"modules": "prebuilt", "version": facts.driver.library}
    node = node.model_copy(update={"driver": node.driver.model_copy(update=change)})
    try:
        return choose_driver(node, facts, flavors)
    except Refusal:
        return None


def _has_signed_modules(distribution: Distribution) -> bool:
    return distribution.trusts_packaged_modules and "distro" in distribution.prebuilt_modules_from
