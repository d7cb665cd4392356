"""A node's plan, reduced to what a saved plan keeps of it."""

from provisioner.components.facts import Facts
from provisioner.components.packages.solution import Solution
from provisioner.model.finding import Disruption, PackageRequest
from provisioner.model.reviewed import LaterPass, ReviewedWork, VersionChange
from provisioner.plan.plan import Plan
from provisioner.plan.planned_versions import (
    package_requests,
    planned_transaction,
    requested_driver,
    requested_kernel,
)


def work_of(plan: Plan, facts: Facts) -> ReviewedWork:
    if plan.forecast is None:
        return ReviewedWork()
    reasons = [reason for change in plan.changes for reason in change.reasons]
    gpus: dict[str, set[str]] = {}
    for reason in reasons:
        gpus.setdefault(reason.id, set()).update(reason.gpus)

    transaction = planned_transaction(plan, Disruption.REBOOT)
    solution = Solution(facts, transaction.operations if transaction else ())
    foreseen = [later.package_request for later in plan.later if later.package_request]
    packages, removals = solution.added, solution.removed
    for request in foreseen:
        packages = _versions_asked_for(request) | packages
        removals = removals.union(request.transaction.remove)

    old_driver, old_kernel = facts.driver.library or "", facts.boot.next
    requests = package_requests(plan, Disruption.REBOOT)
    new_driver = requested_driver(requests) or old_driver
    new_kernel = requested_kernel(requests) or old_kernel
    return ReviewedWork.model_validate(
        {
            "disruption": str(plan.forecast),
            "findings": {id: tuple(sorted(gpus[id])) for id in sorted(gpus)},
            "driver": VersionChange(old=old_driver, new=new_driver),
            "kernel": VersionChange(old=old_kernel, new=new_kernel),
            "packages": dict(sorted(packages.items())),
            "removals": tuple(sorted(removals)),
            "later": tuple(
                LaterPass(summary=later.summary, findings=later.mends, installs=later.installs)
                for later in plan.later
            ),
        }
    )


def _versions_asked_for(request: PackageRequest) -> dict[str, str]:
    """The versions that a request names, which are all that is known before it is solved."""
    versions = {}
    for item in request.transaction.install:
        name, _, version = item.partition("=")
        if version := version or request.transaction.prefer.get(name, ""):
            versions[name] = version
    return versions
