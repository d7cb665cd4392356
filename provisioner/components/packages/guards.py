"""Refuse a wrong transaction. Each guard judges what the solver would do, not what was asked."""

from collections.abc import Iterator

from provisioner.components.driver import companions
from provisioner.components.driver_extras import packages as extras
from provisioner.components.node import Node
from provisioner.components.packages.solution import Solution
from provisioner.components.secure_boot import trust
from provisioner.model.finding import Finding, PackageRequest, Refusal
from provisioner.packaging import catalog, package_names
from provisioner.packaging.versions import branch, kernel_order, upstream


def check(node: Node, request: PackageRequest, solution: Solution) -> None:
    facts = solution.facts
    _refuse_held(solution)
    _refuse_collateral(node, request, solution)
    if node.driver.owner == "external":
        _refuse_touching_driver(solution)
    if node.driver.owner == "host":
        _refuse_distro_kmod(solution)
    if request.driver:
        _refuse_wrong_driver(request, solution)
    else:
        _refuse_split_driver(solution)
    if request.driver or not facts.packages.from_first_release:
        _refuse_unplanned_kernel(request, solution)
    if not facts.packages.from_first_release and node.driver.owner == "host":
        _refuse_unplanned_modules(node, request, solution)
        _refuse_lost_companions(node, request, solution)


def warnings(node: Node, solution: Solution) -> Iterator[Finding]:
    if node.driver.owner != "host":
        return
    dropped = ", ".join(_dropped_metapackages(solution))
    if dropped:
        summary = (
            f"{dropped} is removed, since its successor would bring DKMS beside the prebuilt "
            "modules. It holds no files, and all of its parts are kept"
        )
        yield Finding("packages.metapackage_dropped", summary, dropped, "its parts", "warning")


def _refuse_held(solution: Solution) -> None:
    packages = solution.facts.packages
    held_by_others = packages.held - packages.our_holds
    names = ", ".join(sorted(solution.touched & held_by_others))
    if names:
        summary = f"someone else holds {names}: release them, then apply again"
        raise Refusal("packages.held", summary, names, "not held")


def _refuse_collateral(node: Node, request: PackageRequest, solution: Solution) -> None:
    """Nothing may be removed but the driver's own packages, and what we installed for a setting."""
    packages = solution.facts.packages
    # Whether these have successors is for _refuse_lost_companions to say.
    judges_companions = node.driver.owner == "host" and not packages.from_first_release
    replaceable = catalog.followers(packages.installed) if judges_companions else ()
    brings_fabric_manager = any(map(catalog.FABRIC_MANAGER.fullmatch, solution.added))

    def may_go(name: str) -> bool:
        bare = name.partition(":")[0]
        version = packages.installed.get(name) or packages.installed.get(bare, "")
        makes_way = brings_fabric_manager and catalog.FABRIC_MANAGER.fullmatch(name)
        return name in replaceable or bool(makes_way) or catalog.is_driver_part(bare, version)

    removed = solution.removed.difference(request.removes_ours)
    lost = ", ".join(sorted(name for name in removed if not may_go(name)))
    if lost:
        summary = f"the transaction would also remove {lost}: remove or upgrade them by hand first"
        raise Refusal("packages.removes", summary, lost, "no such removal")


def _refuse_touching_driver(solution: Solution) -> None:
    packages = solution.facts.packages
    versions = {**packages.installed, **solution.added}
    touched = sorted(solution.touched | packages.broken)
    names = ", ".join(n for n in touched if catalog.is_driver_part(n, versions.get(n, "")))
    if names:
        summary = f"the transaction would change {names}, and the driver is not ours to change"
        raise Refusal("driver.not_ours", summary, names, "untouched")


def _refuse_wrong_driver(request: PackageRequest, solution: Solution) -> None:
    wanted, prefer = request.driver or "", request.transaction.prefer
    for name, version in sorted(solution.added.items()):
        is_new = solution.facts.packages.installed.get(name) != version
        if not (is_new and catalog.in_lockstep(name, version)):
            continue
        if branch(upstream(version)) != branch(wanted):
            summary = f"asking for {wanted} would install {name} {version}, of another branch"
            raise Refusal("driver.other_branch", summary, upstream(version), wanted)
        # A prebuilt module has the driver's version in its name, and so no preference.
        if catalog.PREBUILT.fullmatch(name) and upstream(version) == wanted:
            continue
        if version != prefer.get(name, prefer.get(name.partition(":")[0])):
            summary = f"asking for {wanted} would install {name} {version}, which does not match"
            raise Refusal("driver.versions_differ", summary, version, wanted)


def _refuse_split_driver(solution: Solution) -> None:
    """A transaction that is not about the driver may repair it, but not move a part of it."""
    library = solution.facts.driver.library
    for name, version in sorted(solution.added.items()):
        if catalog.in_lockstep(name, version) and upstream(version) != library:
            summary = (
                f"the transaction would install {name} {version}, beside another driver version"
            )
            raise Refusal("driver.versions_differ", summary, version, library or "")


def _refuse_unplanned_kernel(request: PackageRequest, solution: Solution) -> None:
    planned = request.kernel or solution.facts.boot.next
    if kernel_order(solution.kernel) > kernel_order(planned):
        summary = (
            f"the transaction would also install kernel {solution.kernel}, with no module proved"
        )
        raise Refusal("kernel.unsupported", summary, solution.kernel, planned)


def _refuse_distro_kmod(solution: Solution) -> None:
    """It satisfies what NVIDIA's packages ask for, and would lie beside our module."""
    names = ", ".join(sorted(solution.touched & {*solution.facts.distribution.own_module_packages}))
    if names:
        summary = f"the transaction would change {names}, which is left to the distribution's tools"
        raise Refusal("packages.distro_kmod", summary, names, "untouched")


def _refuse_unplanned_modules(node: Node, request: PackageRequest, solution: Solution) -> None:
    """A dependency can bring DKMS, or the other flavour, which nothing has checked."""
    facts, asked = (
        solution.facts,
        package_names.without_versions(request.transaction.install),
    )
    flavors = {catalog.flavor_of(name) for name in asked if catalog.is_module(name)}
    for name, version in sorted(solution.added.items()):
        is_new = upstream(facts.packages.installed.get(name, "")) != upstream(version)
        if name in asked or not (catalog.is_module(name) and is_new):
            continue
        if not catalog.is_dkms(name):
            if flavors <= {catalog.flavor_of(name)}:
                continue
            reason = "those modules are of the other flavour"
        elif node.driver.modules == "prebuilt":
            reason = "driver.modules is prebuilt"
        elif trust.refuses_dkms(node, facts):
            reason = "Secure Boot would refuse the module that DKMS builds"
        else:
            reason = "that is not the module that was chosen"
        summary = (
            f"the transaction would also install {name}, and {reason}: remove the metapackage "
            "that depends on it, or set driver.modules and driver.flavor to match"
        )
        raise Refusal("packages.unplanned_module", summary, name, "not installed")


def _with_successors(solution: Solution, driver: str) -> set[str]:
    """The companions whose purpose a package of this driver would have afterwards."""
    after = package_names.without_transitional(solution.after)
    purposes = {
        package_names.purpose(name)
        for name, version in after.items()
        if upstream(version) == driver
    }
    return {
        name
        for name in companions.installed(solution.facts)
        if package_names.purpose(name) in purposes
    }


def _dropped_metapackages(solution: Solution) -> list[str]:
    """Those that are removed with no successor, because that would bring DKMS."""
    facts = solution.facts
    if not facts.distribution.has_dkms_metapackages or facts.packages.from_first_release:
        return []
    if not any(map(catalog.PREBUILT.fullmatch, solution.after)):
        return []
    purposes = set(map(package_names.purpose, solution.after))
    return sorted(
        name
        for name in companions.installed(facts) & solution.removed
        if package_names.is_dkms_metapackage(name) and package_names.purpose(name) not in purposes
    )


def _refuse_lost_companions(node: Node, request: PackageRequest, solution: Solution) -> None:
    facts = solution.facts
    if request.driver:
        kept = _with_successors(solution, request.driver)
        lost = companions.lost(facts, kept, _dropped_metapackages(solution))
    else:
        gone = (
            catalog.followers(package_names.without_transitional(facts.packages.installed))
            & solution.removed
        )
        lost = sorted(gone - _with_successors(solution, facts.driver.library or ""))
    unwanted = extras.unwanted(node, facts).union(request.removes_ours)
    listed = ", ".join(name for name in lost if name not in unwanted)
    if listed:
        summary = (
            f"the transaction would leave the node without a working {listed}, so nothing is "
            "changed: see what they conflict with, or remove what the node does not need"
        )
        raise Refusal("packages.no_successor", summary, listed, request.driver or "kept")
