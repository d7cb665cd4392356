"""The versions that a node will have once its plan has been carried out."""

from provisioner.components.facts import Facts
from provisioner.components.host.versions import NodeVersions, fabric_manager_among, toolkit_among
from provisioner.components.packages.fixes import Transact
from provisioner.model.finding import Disruption
from provisioner.plan.plan import Plan


def planned_versions(facts: Facts, plan: Plan, permitted: Disruption) -> NodeVersions:
    """As far as the first pass tells. A later one may bring more."""
    changes = [change for change in plan.changes if change.disruption <= permitted]
    requests = [r.package_request for each in changes for r in each.reasons if r.package_request]
    transactions = [change.fix for change in changes if isinstance(change.fix, Transact)]

    loaded = facts.driver.loaded.version if facts.driver.loaded else None
    installed, kernel = facts.driver.library, facts.boot.running
    if any(each.owes_reboot for each in transactions):
        installed = None
    if min(plan.forecast or Disruption.SAFE, permitted) == Disruption.REBOOT:
        kernel = facts.boot.next or kernel
        # A driver that the host has not installed, such as the Operator's, is loaded again.
        if facts.driver.library:
            loaded = installed
    if requested := next((each.driver for each in requests if each.driver), None):
        loaded = installed = requested

    packages = dict(facts.packages.installed)
    for operation in (each for transaction in transactions for each in transaction.operations):
        name, _, version = operation.partition("=")
        if version:
            packages[name] = version
        else:
            packages.pop(name.removesuffix("-"), None)
    return NodeVersions(
        os=facts.host.os,
        kernel=next((each.kernel for each in requests if each.kernel), kernel),
        driver_loaded=loaded,
        driver_installed=installed,
        toolkit=toolkit_among(packages),
        fabric_manager=fabric_manager_among(packages),
    )
