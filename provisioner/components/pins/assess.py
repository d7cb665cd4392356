"""Driver, modules, toolkit and kernel are held as one, so that no upgrade splits them."""

from collections.abc import Iterator

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.pins.fixes import SetHolds
from provisioner.components.pins.stack import installed_stack
from provisioner.components.repositories.sources import pending_base_sources
from provisioner.model.finding import Finding, PackageRequest
from provisioner.packaging.catalog import VERSIONLOCK
from provisioner.packaging.questions import Transaction


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    wanted = installed_stack(facts) if node.pin else set()
    unheld = tuple(sorted(wanted - facts.packages.held))
    # On a bare node, the transaction that installs the driver places the holds.
    awaits_driver = node.driver.owner == "host" and not facts.driver.library
    if node.pin and not facts.packages.can_hold:
        yield _plugin(node, facts)
    elif unheld and not awaits_driver:
        noun = "package" if len(unheld) == 1 else "packages"
        summary = f"{len(unheld)} GPU stack {noun} can be upgraded under the loaded driver"
        yield Finding("pins.missing", summary, ", ".join(unheld), "held", fix=SetHolds(hold=unheld))
    unwanted_holds = tuple(sorted((facts.packages.our_holds & facts.packages.held) - wanted))
    if unwanted_holds:
        reason = "they have left the GPU stack" if node.pin else "pin is off"
        summary = f"packages are still held by this tool, although {reason}"
        fix = SetHolds(release=unwanted_holds)
        yield Finding("pins.unwanted", summary, ", ".join(unwanted_holds), "not held", fix=fix)


def _plugin(node: Node, facts: Facts) -> Finding:
    is_cut_off = VERSIONLOCK in facts.packages.broken
    if VERSIONLOCK in facts.packages.installed and not is_cut_off:
        summary = "dnf does not load its versionlock plugin, so nothing is held"
        summary += ": turn it on, or reinstall it"
        return Finding("pins.plugin", summary, "off", "on")
    request = PackageRequest(Transaction(install=(VERSIONLOCK,)), pending_base_sources(node, facts))
    if is_cut_off:
        summary = "the installation of dnf's versionlock plugin was cut off, so nothing is held"
        return Finding("pins.plugin", summary, "unfinished", "installed", package_request=request)
    summary = "dnf's versionlock plugin is not installed, so nothing is held"
    return Finding("pins.plugin", summary, "absent", "installed", package_request=request)
