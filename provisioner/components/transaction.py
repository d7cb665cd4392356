"""Merge every wish for packages into one transaction, simulate it, and refuse a wrong one."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from provisioner.catalog import packages as catalog
from provisioner.catalog.versions import branch, numbers, upstream
from provisioner.components import gpus, pins, repositories
from provisioner.components.families import family
from provisioner.components.finding import Disruption, Finding, Refusal, Wish
from provisioner.components.fixes import Transact
from provisioner.facts import questions
from provisioner.facts.model import Facts
from provisioner.facts.questions import Request
from provisioner.inventory.model import Node


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    broken = ", ".join(sorted(facts.packages.broken & pins.stack(facts)))
    if broken and node.driver.owner != "external":
        summary = f"a package transaction did not finish: {broken}"
        yield Finding("packages.interrupted", summary, broken, "configured", wish=Wish())


def resolve(node: Node, facts: Facts, findings: list[Finding]) -> list[Finding]:
    """The same findings with the transaction as their fix, and those for its repositories."""
    wish = _merged([finding.wish for finding in findings if finding.wish], facts)
    wish = replace(wish, request=family(node, facts).scoped(wish.request, wish.sources))
    operations = _simulate(wish, facts)
    added = dict(operation.split("=") for operation in operations if "=" in operation)
    removed = {operation[:-1] for operation in operations if "=" not in operation}
    after = {n: v for n, v in {**facts.packages.installed, **added}.items() if n not in removed}
    # Fabric Manager may go only to make way for another.
    successor = any(map(catalog.FABRIC_MANAGER.fullmatch, added))
    lost = {n for n in removed if not (successor and catalog.FABRIC_MANAGER.fullmatch(n))}
    _refuse_collateral(facts, {*added, *removed}, lost)
    if node.driver.owner == "external" and (theirs := _driver_parts(added, removed, facts)):
        summary = f"the transaction would change {theirs}, and the driver is not ours to change"
        raise Refusal("driver.not_ours", summary, theirs, "untouched")
    if wish.driver:
        _refuse_wrong_driver(wish, facts, after)
    elif any(catalog.in_lockstep(*item) for item in added.items()):
        _refuse_split_driver(added, facts)

    hold = catalog.gpu_stack(after, {facts.boot.running, wish.kernel or facts.boot.next})
    unloads = node.driver.owner != "host" and bool(wish.request.remove and facts.driver.loaded)
    fix = Transact(wish.request, operations, tuple(sorted(hold)) if node.pin else (), unloads)
    level = _disruption(wish, facts, {*added, *removed})
    resolved = [replace(f, fix=fix, disruption=level) if f.wish else f for f in findings]
    if gone := " and ".join(sorted({f.wish.strands for f in findings if f.wish} - {""})):
        summary = f"{gone} cannot be had again, so there is no way back: this takes --no-rollback"
        resolved.append(Finding("packages.no_rollback", summary, gone, "on offer", "warning"))
    return [*(repositories.finding(source, facts) for source in wish.sources), *resolved]


def _merged(wishes: list[Wish], facts: Facts) -> Wish:
    requests = [wish.request for wish in wishes]
    install = {item for request in requests for item in request.install}
    remove = {name for request in requests for name in request.remove}
    again = facts.packages.half_unpacked - remove - {item.split("=")[0] for item in install}
    install |= {f"{name}={facts.packages.installed[name]}" for name in again}
    return Wish(
        Request(
            install=tuple(sorted(install)),
            remove=tuple(sorted(remove)),
            replaces=any(wish.driver for wish in wishes),
            reinstall=bool(facts.packages.half_unpacked),
            prefer={name: v for request in requests for name, v in request.prefer.items()},
            upgrade=any(request.upgrade for request in requests),
            finish=tuple(sorted(facts.packages.broken)),
            stream=max(request.stream for request in requests),
            unfiltered=max(request.unfiltered for request in requests),
        ),
        sources=tuple(sorted({source for wish in wishes for source in wish.sources})),
        driver=next((wish.driver for wish in wishes if wish.driver), None),
        kernel=next((wish.kernel for wish in wishes if wish.kernel), None),
    )


def _simulate(wish: Wish, facts: Facts) -> tuple[str, ...]:
    [answer] = facts.ask(questions.solve(wish.sources, wish.request, facts.packages.our_holds))
    if cause := questions.failure(answer):
        theirs = ", ".join(sorted(facts.packages.held - facts.packages.our_holds)[:10])
        hint = f"\nHeld by someone else: {theirs}" if theirs else ""
        summary = f"the transaction cannot be solved:\n{cause}{hint}"
        raise Refusal("packages.unsolvable", summary, cause, " ".join(wish.request.install))
    operations = tuple(answer["operations"])
    if not operations and not facts.packages.broken:
        summary = "the packages are installed, but their files are not: reinstall them"
        raise Refusal("packages.damaged", summary, "files missing", "whole packages")
    return operations


def _refuse_collateral(facts: Facts, touched: set[str], removed: set[str]) -> None:
    installed = facts.packages.installed
    if theirs := ", ".join(sorted(touched & (facts.packages.held - facts.packages.our_holds))):
        summary = f"someone else holds {theirs}: release them, then apply again"
        raise Refusal("packages.held", summary, theirs, "not held")
    bases = {name.split(":")[0] for name in removed}
    lost = ", ".join(
        name for name in sorted(bases) if not catalog.is_driver_part(name, installed.get(name, ""))
    )
    if lost:
        summary = f"the transaction would also remove {lost}: remove or upgrade them by hand first"
        raise Refusal("packages.removes", summary, lost, "no such removal")


def _refuse_wrong_driver(wish: Wish, facts: Facts, after: Mapping[str, str]) -> None:
    wanted = wish.driver or ""
    for name, version in sorted(after.items()):
        if not catalog.in_lockstep(name, version) or facts.packages.installed.get(name) == version:
            continue
        if branch(upstream(version)) != branch(wanted):
            summary = f"asking for {wanted} would install {name} {version}, of another branch"
            raise Refusal("driver.other_branch", summary, upstream(version), wanted)
        # A prebuilt module has the driver's version in its name, and so no preference.
        expected = wish.request.prefer.get(name.split(":")[0])
        if version != expected and not (
            catalog.PREBUILT.fullmatch(name) and upstream(version) == wanted
        ):
            summary = f"asking for {wanted} would install {name} {version}, which does not match"
            raise Refusal("driver.versions_differ", summary, version, wanted)
    for name in after.keys() - facts.packages.installed.keys():
        release = catalog.kernel_release(name)
        if release and facts.boot.takes_newest and numbers(release) > numbers(wish.kernel or ""):
            summary = f"the transaction would also install kernel {release}, with no module proved"
            raise Refusal("kernel.unsupported", summary, release, wish.kernel or "")


def _driver_parts(added: Mapping[str, str], removed: set[str], facts: Facts) -> str:
    versions = {**facts.packages.installed, **added}
    broken = facts.packages.broken
    names = [
        n for n in {*added, *removed, *broken} if catalog.is_driver_part(n, versions.get(n, ""))
    ]
    return ", ".join(sorted(names))


def _refuse_split_driver(added: Mapping[str, str], facts: Facts) -> None:
    """A transaction that is not about the driver may repair it, but not move a part of it."""
    for name, version in sorted(added.items()):
        if catalog.in_lockstep(name, version) and upstream(version) != facts.driver.library:
            summary = (
                f"the transaction would install {name} {version}, beside another driver version"
            )
            raise Refusal("driver.versions_differ", summary, version, facts.driver.library or "")


def _disruption(wish: Wish, facts: Facts, touched: set[str]) -> Disruption:
    replaced = touched & facts.packages.installed.keys()
    loaded = facts.driver.loaded
    fabric = {name for name in replaced if re.search("fabric|nscq|nvsdm|nvlsm", name)}
    if loaded:
        swaps = any(
            catalog.in_lockstep(name, facts.packages.installed[name])
            or (catalog.PREBUILT.fullmatch(name) and name.endswith(facts.boot.running))
            for name in replaced - fabric
        )
        if swaps or (wish.driver and wish.driver != loaded.version):
            return Disruption.REBOOT
    if wish.request.upgrade:
        return Disruption.REBOOT
    # Packages' scripts reload systemd, which can cut running containers off from their GPUs.
    scripts = touched | facts.packages.broken
    if gpus.workloads(facts) or any(map(catalog.WORKLOAD_SERVICES.fullmatch, scripts)):
        return Disruption.RESTART
    return (
        Disruption.RESTART if loaded and replaced & {*catalog.TOOLKIT, *fabric} else Disruption.SAFE
    )
