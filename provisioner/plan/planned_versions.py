"""The versions that a node will have once its plan has been carried out."""

from collections.abc import Sequence

from provisioner.components.facts import Facts
from provisioner.components.host.versions import NodeVersions, fabric_manager_among, toolkit_among
from provisioner.components.packages.fixes import Transact
from provisioner.components.packages.solution import Solution
from provisioner.model.finding import Disruption, PackageRequest
from provisioner.plan.plan import Plan


def planned_versions(facts: Facts, plan: Plan, permitted: Disruption) -> NodeVersions:
    """As far as they are known. A later pass may choose more."""
    requests = package_requests(plan, permitted)
    transaction = planned_transaction(plan, permitted)

    loaded = facts.driver.loaded.version if facts.driver.loaded else None
    installed, kernel = facts.driver.library, facts.boot.running
    if transaction and transaction.owes_reboot:
        installed = None
    if min(plan.forecast or Disruption.SAFE, permitted) == Disruption.REBOOT:
        kernel = facts.boot.next or kernel
        # A driver that the host has not installed, such as the Operator's, is loaded again.
        if facts.driver.library:
            loaded = installed
    if requested := requested_driver(requests):
        loaded = installed = requested

    packages = Solution(facts, transaction.operations if transaction else ()).after
    return NodeVersions(
        os=facts.host.os,
        kernel=requested_kernel(requests) or kernel,
        driver_loaded=loaded,
        driver_installed=installed,
        toolkit=toolkit_among(packages),
        fabric_manager=fabric_manager_among(packages),
    )


def planned_transaction(plan: Plan, permitted: Disruption) -> Transact | None:
    fixes = (change.fix for change in plan.changes if change.disruption <= permitted)
    return next((fix for fix in fixes if isinstance(fix, Transact)), None)


def package_requests(plan: Plan, permitted: Disruption) -> list[PackageRequest]:
    """Those of the next transaction, and then those that are known of later passes."""
    changes = [change for change in plan.changes if change.disruption <= permitted]
    requests = [reason.package_request for change in changes for reason in change.reasons]
    requests += [later.package_request for later in plan.later if later.disruption <= permitted]
    return [request for request in requests if request]


def requested_driver(requests: Sequence[PackageRequest]) -> str | None:
    return next((request.driver for request in requests if request.driver), None)


def requested_kernel(requests: Sequence[PackageRequest]) -> str | None:
    return next((request.kernel for request in requests if request.kernel), None)
