"""Merge all requests for packages into one transaction, simulate it, and refuse a wrong one."""

from contextlib import suppress
from dataclasses import replace

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages import exclusions, guards, kernel_modules, reviewed_versions
from provisioner.components.packages.families import family
from provisioner.components.packages.fixes import Transact
from provisioner.components.packages.solution import Solution, disruption
from provisioner.components.pins.stack import stack_of
from provisioner.components.repositories.sources import source_finding
from provisioner.components.updates import reasons, solving
from provisioner.model.finding import Finding, PackageRequest, Refusal
from provisioner.packaging import catalog, package_names, questions
from provisioner.packaging.questions import Transaction


def resolve(node: Node, facts: Facts, findings: list[Finding]) -> list[Finding]:
    """The same findings with the transaction as their fix, and those for its repositories."""
    requests = [finding.package_request for finding in findings if finding.package_request]
    request = _merged(requests, facts)
    if not facts.packages.from_first_release:
        request = kernel_modules.brought_along(node, facts, request)
    transaction = family(node, facts).with_repositories(request.transaction, request.sources)
    request = replace(request, transaction=transaction)
    request, solution = _solve_as_reviewed(node, request, facts)
    if request.is_update and (earlier := solving.overshot(node, solution)):
        request, solution = _solve_for_like_nodes(node, request, facts, earlier)
    guards.check(node, request, solution)

    fix = _fix(node, request, solution)
    level = disruption(request, solution)
    resolved = [source_finding(source, facts) for source in request.sources]
    for finding in findings:
        if finding.package_request:
            resolved.append(replace(finding, fix=fix, disruption=level))
        else:
            resolved.append(finding)
    resolved += guards.warnings(node, solution)
    unobtainable = {each.unobtainable_after for each in requests if each.unobtainable_after}
    if unobtainable:
        gone = " and ".join(sorted(unobtainable))
        summary = f"no repository has {gone}, so there is no way back: this takes --no-rollback"
        resolved.append(Finding("packages.no_rollback", summary, gone, "on offer", "warning"))
    return resolved


def _fix(node: Node, request: PackageRequest, solution: Solution) -> Transact:
    facts = solution.facts
    kernels = {facts.boot.running, request.kernel or facts.boot.next}
    hold = stack_of(solution.after, kernels) if node.pin else set()
    driver_parts = set(request.transaction.remove).difference(request.removes_ours)
    removes_driver = node.driver.owner != "host" and bool(driver_parts)
    new = solution.added.keys() - facts.packages.installed.keys()
    fix = Transact(
        request.transaction,
        solution.operations,
        hold=tuple(sorted(hold)),
        owes_reboot=removes_driver and facts.driver.loaded is not None,
        claims={setting: sorted(new & set(names)) for setting, names in request.claims.items()},
    )
    if not request.is_update:
        return fix
    note = solving.note_for_journal(node, request, solution)
    return replace(fix, update_note=note, moves=solving.moves(solution))


def _merged(requests: list[PackageRequest], facts: Facts) -> PackageRequest:
    parts = [request.transaction for request in requests]
    remove = {name for part in parts for name in part.remove}
    install = {item for request in requests for item in _to_install(request, remove)}
    unpack_again = facts.packages.half_unpacked - remove - package_names.without_versions(install)
    # The version that an update was replacing may have left the archive, and so may the one that
    # it planned. So the planned version is preferred, and none is required.
    updated = {
        name: version
        for name, version in facts.updates.planned.items()
        if name in unpack_again and not catalog.in_lockstep(name, version)
    }
    install |= {
        name if name in updated else f"{name}={facts.packages.installed[name]}"
        for name in unpack_again
    }
    transaction = Transaction(
        install=tuple(sorted(install)),
        remove=tuple(sorted(remove)),
        replaces=any(request.driver for request in requests),
        reinstall=bool(facts.packages.half_unpacked),
        prefer=updated | {name: version for part in parts for name, version in part.prefer.items()},
        upgrade=any(part.upgrade for part in parts),
        finish=tuple(sorted(facts.packages.broken)),
        # Only a driver's request has these two, and any value is greater than an empty one.
        stream=max(part.stream for part in parts),
        unfiltered=max(part.unfiltered for part in parts),
    )
    return PackageRequest(
        transaction,
        sources=tuple(sorted({source for request in requests for source in request.sources})),
        driver=next((request.driver for request in requests if request.driver), None),
        kernel=next((request.kernel for request in requests if request.kernel), None),
        claims={key: names for request in requests for key, names in request.claims.items()},
        removes_ours=tuple(name for request in requests for name in request.removes_ours),
        is_update=any(request.is_update for request in requests),
        updates_system=any(request.updates_system for request in requests),
    )


def _to_install(request: PackageRequest, remove: set[str]) -> list[str]:
    """A system update asks for every package that has a newer version, even one that is to go."""
    items = request.transaction.install
    if not request.updates_system:
        return list(items)
    return [item for item in items if item.partition("=")[0] not in remove]


def _solve_as_reviewed(
    node: Node, request: PackageRequest, facts: Facts
) -> tuple[PackageRequest, Solution]:
    """With the versions of a saved plan, if there is one and they can still be had."""
    preferring = reviewed_versions.preferring(request.transaction, node, facts)
    if preferring != request.transaction:
        held = replace(request, transaction=preferring)
        with suppress(Refusal):
            return held, _solve(held, facts)
    return request, _solve(request, facts)


def _solve_for_like_nodes(
    node: Node, request: PackageRequest, facts: Facts, versions: dict[str, str]
) -> tuple[PackageRequest, Solution]:
    """The mirror has moved on during the run, and may still have these earlier versions."""
    request = replace(request, transaction=solving.held_to(request.transaction, versions))
    try:
        solution = _solve(request, facts)
    except Refusal as refusal:
        raise reasons.gone_packages(versions, refusal.finding.summary) from None
    if gone := solving.overshot(node, solution):
        raise reasons.gone_packages(gone)
    return request, solution


def _solve(request: PackageRequest, facts: Facts) -> Solution:
    our_holds = facts.packages.our_holds
    question = questions.solve(request.sources, request.transaction, our_holds, request.is_update)
    [answer] = facts.ask(question)
    if cause := questions.failure(answer):
        held_by_others = ", ".join(sorted(facts.packages.held - facts.packages.our_holds)[:10])
        hint = f"\nHeld by someone else: {held_by_others}" if held_by_others else ""
        hidden_by = exclusions.of_unsolved(facts, cause)
        summary = f"the transaction cannot be solved:\n{cause}{hint}\n{hidden_by}".strip()
        raise Refusal("packages.unsolvable", summary, cause, " ".join(request.transaction.install))
    operations = tuple(answer["operations"])
    if not operations and not facts.packages.broken:
        summary = "the packages are installed, but their files are not: reinstall them"
        raise Refusal("packages.damaged", summary, "files missing", "whole packages")
    return Solution(facts, operations, answer.get("old_versions", {}))
