"""A node's plan, reduced to what a saved plan keeps of it."""

from provisioner.components.facts import Facts
from provisioner.components.packages.fixes import Transact
from provisioner.components.packages.solution import Solution
from provisioner.model.finding import PackageRequest
from provisioner.model.reviewed import LaterPass, ReviewedWork, VersionChange
from provisioner.plan.plan import Plan


def work_of(plan: Plan, facts: Facts) -> ReviewedWork:
    if plan.forecast is None:
        return ReviewedWork()
    reasons = [reason for change in plan.changes for reason in change.reasons]
    gpus: dict[str, set[str]] = {}
    for reason in reasons:
        gpus.setdefault(reason.id, set()).update(reason.gpus)

    solved = (change.fix.operations for change in plan.changes if isinstance(change.fix, Transact))
    solution = Solution(facts, next(solved, ()))
    foreseen = [later.package_request for later in plan.later if later.package_request]
    requests = [reason.package_request for reason in reasons if reason.package_request] + foreseen
    packages, removals = solution.added, solution.removed
    for request in foreseen:
        packages = _versions_asked_for(request) | packages
        removals = removals.union(request.transaction.remove)

    old_driver, old_kernel = facts.driver.library or "", facts.boot.next
    new_driver = next((request.driver for request in requests if request.driver), old_driver)
    new_kernel = next((request.kernel for request in requests if request.kernel), old_kernel)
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
    """Of a request that is not solved yet."""
    versions = {}
    for item in request.transaction.install:
        name, _, version = item.partition("=")
        if version := version or request.transaction.prefer.get(name, ""):
            versions[name] = version
    return versions
