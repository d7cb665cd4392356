"""Merge all requests for packages into one transaction, simulate it, and refuse a wrong one."""

from dataclasses import replace

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages import exclusions, guards, kernel_modules
from provisioner.components.packages.families import family
from provisioner.components.packages.fixes import Transact
from provisioner.components.packages.solution import Solution, disruption
from provisioner.components.pins.stack import stack_of
from provisioner.components.repositories.sources import source_finding
from provisioner.model.finding import Finding, PackageRequest, Refusal
from provisioner.packaging import questions
from provisioner.packaging.questions import Transaction


def resolve(node: Node, facts: Facts, findings: list[Finding]) -> list[Finding]:
    """The same findings with the transaction as their fix, and those for its repositories."""
    package_request = _merged(
        [finding.package_request for finding in findings if finding.package_request], facts
    )
    if facts.packages.has_relations:
        package_request = kernel_modules.brought_along(node, facts, package_request)
    package_request = replace(
        package_request,
        transaction=family(node, facts).scoped(
            package_request.transaction, package_request.sources
        ),
    )
    operations = _simulate(package_request, facts)
    solution = Solution(facts, operations)
    guards.check(node, package_request, solution)

    hold = stack_of(solution.after, {facts.boot.running, package_request.kernel or facts.boot.next})
    unloads = node.driver.owner != "host" and bool(
        package_request.transaction.remove and facts.driver.loaded
    )
    fix = Transact(
        package_request.transaction, operations, tuple(sorted(hold)) if node.pin else (), unloads
    )
    level = disruption(package_request, solution)
    resolved = [replace(f, fix=fix, disruption=level) if f.package_request else f for f in findings]
    resolved += guards.warnings(node, solution)
    if gone := " and ".join(
        sorted({f.package_request.unobtainable_after for f in findings if f.package_request} - {""})
    ):
        summary = f"{gone} cannot be had again, so there is no way back: this takes --no-rollback"
        resolved.append(Finding("packages.no_rollback", summary, gone, "on offer", "warning"))
    return [*(source_finding(source, facts) for source in package_request.sources), *resolved]


def _merged(package_requests: list[PackageRequest], facts: Facts) -> PackageRequest:
    requests = [package_request.transaction for package_request in package_requests]
    install = {item for request in requests for item in request.install}
    remove = {name for request in requests for name in request.remove}
    again = facts.packages.half_unpacked - remove - {item.split("=")[0] for item in install}
    install |= {f"{name}={facts.packages.installed[name]}" for name in again}
    return PackageRequest(
        Transaction(
            install=tuple(sorted(install)),
            remove=tuple(sorted(remove)),
            replaces=any(package_request.driver for package_request in package_requests),
            reinstall=bool(facts.packages.half_unpacked),
            prefer={name: v for request in requests for name, v in request.prefer.items()},
            upgrade=any(request.upgrade for request in requests),
            finish=tuple(sorted(facts.packages.broken)),
            stream=max(request.stream for request in requests),
            unfiltered=max(request.unfiltered for request in requests),
        ),
        sources=tuple(
            sorted(
                {
                    source
                    for package_request in package_requests
                    for source in package_request.sources
                }
            )
        ),
        driver=next(
            (
                package_request.driver
                for package_request in package_requests
                if package_request.driver
            ),
            None,
        ),
        kernel=next(
            (
                package_request.kernel
                for package_request in package_requests
                if package_request.kernel
            ),
            None,
        ),
    )


def _simulate(package_request: PackageRequest, facts: Facts) -> tuple[str, ...]:
    [answer] = facts.ask(
        questions.solve(
            package_request.sources, package_request.transaction, facts.packages.our_holds
        )
    )
    if cause := questions.failure(answer):
        theirs = ", ".join(sorted(facts.packages.held - facts.packages.our_holds)[:10])
        hint = f"\nHeld by someone else: {theirs}" if theirs else ""
        hidden_by = exclusions.of_unsolved(facts, cause)
        summary = f"the transaction cannot be solved:\n{cause}{hint}\n{hidden_by}".strip()
        raise Refusal(
            "packages.unsolvable", summary, cause, " ".join(package_request.transaction.install)
        )
    operations = tuple(answer["operations"])
    if not operations and not facts.packages.broken:
        summary = "the packages are installed, but their files are not: reinstall them"
        raise Refusal("packages.damaged", summary, "files missing", "whole packages")
    return operations
