"""How a driver that is wrong on disk is put right: by a module build, or by packages."""

from collections.abc import Iterator
from dataclasses import replace

from provisioner.components.driver import choice as driver_choice
from provisioner.components.driver.fixes import BuildModule
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.secure_boot import enrollment, key_setup, trust
from provisioner.model.finding import Deferred, Disruption, Finding, Later, PackageRequest, Refusal
from provisioner.packaging import catalog as packages
from provisioner.packaging import package_names
from provisioner.packaging.catalog import Flavor
from provisioner.packaging.distributions import Distribution
from provisioner.packaging.versions import upstream


def mend(
    problem: Finding, node: Node, facts: Facts, flavors: tuple[Flavor, ...]
) -> Iterator[Finding | Later]:
    library, kernel, loaded = facts.driver.library, facts.boot.next, facts.driver.loaded
    lacks_module = problem.id in ("driver.next_boot", "driver.module_missing")
    if lacks_module and library and _can_build(node, facts, flavors):
        yield replace(problem, fix=BuildModule(library, kernel))
        version = library
    else:
        try:
            is_sound = problem.id.startswith("fabric_manager.")
            package_request = driver_choice.choose(node, facts, flavors, is_sound)
        except (Refusal, Deferred):
            yield problem
            raise
        # A module that no package of the transaction brings would be built by the installed DKMS.
        install = package_request.transaction.install
        uses_dkms = any(map(packages.is_dkms, install)) or (
            lacks_module
            and any(map(packages.is_dkms, package_names.real(facts.packages.installed)))
            and not any(map(packages.PREBUILT.fullmatch, install))
        )
        if loaded and uses_dkms and trust.refuses_dkms(node, facts):
            if not _can_enroll(node, facts):
                yield from (problem, replace(trust.UNTRUSTED, blocks=True))
                return
            # A driver that works is not given up before its successor's key is trusted.
            if (module := facts.boot.module) and module.version == library:
                yield problem
                yield from key_setup.steps_to_trust_dkms(node, facts)
                yield Later(
                    f"install driver {package_request.driver}, and reboot", Disruption.REBOOT
                )
                return
        yield replace(problem, package_request=package_request)
        if package_request.kernel != kernel:
            reason = (
                "kernel.upgrade is full"
                if package_request.transaction.upgrade
                else "the modules need it"
            )
            summary = f"kernel {kernel} gives way to {package_request.kernel}: {reason}"
            yield Finding(
                "kernel.outdated",
                summary,
                kernel,
                package_request.kernel or "",
                package_request=package_request,
            )
        version = package_request.driver or ""
    if not loaded or loaded.version != version or loaded.flavor not in flavors:
        yield Later(f"reboot to load driver {version}", Disruption.REBOOT)


def _can_build(node: Node, facts: Facts, flavors: tuple[Flavor, ...]) -> bool:
    has_source = any(
        packages.is_dkms(name)
        and upstream(version) == facts.driver.library
        and packages.flavor_of(name) in flavors
        for name, version in facts.packages.installed.items()
    )
    headers = facts.boot.next in facts.boot.headers
    useless = facts.driver.loaded and trust.refuses_dkms(node, facts)
    if useless and _can_enroll(node, facts):
        useless = signed_alternative(node, facts, flavors) is not None
    return has_source and headers and node.driver.modules != "prebuilt" and not useless


def _can_enroll(node: Node, facts: Facts) -> bool:
    return facts.secure_boot.detailed and enrollment.is_possible(node)


def signed_alternative(
    node: Node, facts: Facts, flavors: tuple[Flavor, ...]
) -> PackageRequest | None:
    """Ubuntu's prebuilt modules in place of DKMS's, since they need no key."""
    free = node.driver.owner == "host" and node.driver.modules == "auto"
    chosen = node.secure_boot.signing.key or facts.secure_boot.pending
    if (
        not free
        or chosen
        or not facts.secure_boot.detailed
        or not _has_signed_modules(facts.distribution)
    ):
        return None
    change = {"modules": "prebuilt", "version": facts.driver.library}
    node = node.model_copy(update={"driver": node.driver.model_copy(update=change)})
    try:
        return driver_choice.choose(node, facts, flavors)
    except Refusal:
        return None


def _has_signed_modules(distribution: Distribution) -> bool:
    return distribution.trusts_packaged_modules and "distro" in distribution.prebuilt_modules_from
