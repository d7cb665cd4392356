"""The loader finds the wanted extras at the driver's version, and those that we added can go."""

from collections.abc import Iterator
from dataclasses import replace

from provisioner.components.driver.choice import choose_driver
from provisioner.components.driver.staying import module_that_stays
from provisioner.components.driver_extras import packages
from provisioner.components.driver_extras.facts import ExtrasFacts
from provisioner.components.driver_extras.fixes import RecordExtras
from provisioner.components.driver_extras.names import PURPOSES
from provisioner.components.driver_extras.probe import LIBRARIES
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.model.finding import Finding, PackageRequest, Refusal
from provisioner.model.kernel_module import Module
from provisioner.packaging import catalog
from provisioner.packaging.package_names import purpose, without_versions
from provisioner.packaging.questions import Transaction


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    found = facts.driver_extras
    needed = {name for extra in node.driver.extras for name in LIBRARIES[extra]}
    if needed and not (found and needed <= found.versions.keys()):
        summary = "these facts do not tell whether the driver's extras are installed"
        yield Finding("facts.incomplete", summary, blocks=True, unknown=True)
        return
    if not found:
        return
    library = facts.driver.library
    lacking: list[str] = [
        extra
        for extra in node.driver.extras
        if not library or any(found.versions[name] != library for name in LIBRARIES[extra])
    ]
    coming = lacking
    # While the driver itself is wrong, its own repair brings the extras.
    if lacking and (module := module_that_stays(node, facts)):
        finding = _lacking(node, facts, found, lacking, module)
        yield finding
        if not finding.package_request:
            coming = []  # whoever installs them, it is not us
    unwanted = packages.unwanted(node, facts)
    if node.driver.owner == "host":
        yield from _record(node, facts, found, coming, unwanted)
    if unwanted:
        names = ", ".join(sorted(unwanted))
        summary = f"we added {names} for an extra that driver.extras no longer has"
        request = PackageRequest(Transaction(remove=tuple(sorted(unwanted))), is_dispensable=True)
        yield Finding("driver_extras.unwanted", summary, names, "removed", package_request=request)


def _record(
    node: Node, facts: Facts, found: ExtrasFacts, coming: list[str], unwanted: set[str]
) -> Iterator[Finding]:
    """An extra is ours from before its packages come, until they have gone and left no trace."""
    is_still_in_a_spec = bool(found.outdated_specs) and node.toolkit.owner == "host"
    is_removing = bool(unwanted) or is_still_in_a_spec
    added = {
        extra: list(purposes)
        for extra, purposes in found.added.items()
        if extra in node.driver.extras or is_removing
    }
    present = set(map(purpose, facts.packages.installed))
    for extra in coming:
        # A new driver comes with the libraries for video, whatever the inventory says.
        if extra not in added and (facts.driver.library or extra != "video"):
            added[extra] = sorted(set(PURPOSES[extra]) - present)
    if added != found.added:
        observed, wanted = (", ".join(sorted(each)) or "none" for each in (found.added, added))
        summary = f"the extras that are recorded as ours are to be {wanted}, and not {observed}"
        yield Finding("driver_extras.record", summary, observed, wanted, fix=RecordExtras(added))


def _lacking(
    node: Node, facts: Facts, found: ExtrasFacts, lacking: list[str], module: Module
) -> Finding:
    wrong = [
        f"{name} is {found.versions[name] or 'missing'}"
        for extra in lacking
        for name in LIBRARIES[extra]
        if found.versions[name] != module.version
    ]
    observed = ", ".join(wrong)
    summary = f"driver {module.version} lacks its libraries for {' and '.join(lacking)}: {observed}"
    finding = Finding("driver_extras.missing", summary, observed, module.version)
    if node.driver.owner != "host":
        return finding
    try:
        request = choose_driver(node, facts, (module.flavor,), driver_may_stay=True)
    except Refusal as refusal:
        # The driver works without its extras, so the node's other repairs go on.
        return replace(finding, summary=f"{summary}\n{refusal.finding.summary}")
    install = without_versions(request.transaction.install)
    if request.driver != module.version or any(map(catalog.is_module, install)):
        cause = "They are on offer only with another driver: see driver.source"
        return replace(finding, summary=f"{summary}\n{cause}")
    if not any(purpose(name) in PURPOSES[extra] for name in install for extra in lacking):
        cause = "Their packages are installed: reinstall them, or remove the copy that hides them"
        return replace(finding, summary=f"{summary}\n{cause}")
    return replace(finding, package_request=request)
