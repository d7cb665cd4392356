"""Merge every wish for packages into one transaction, simulate it, and refuse a wrong one."""

import re
from collections.abc import Iterator
from dataclasses import replace

from provisioner.components.driver import companions
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages import exclusions, guards, kernel_modules
from provisioner.components.packages.families import family
from provisioner.components.packages.fixes import Transact
from provisioner.components.packages.solution import Solution, disruption
from provisioner.components.pins import assess as pins
from provisioner.components.repositories import assess as repositories
from provisioner.model.finding import Finding, Refusal, Wish
from provisioner.packaging import questions
from provisioner.packaging.questions import Request
from provisioner.packaging.versions import satisfies, upstream


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    broken = ", ".join(sorted(facts.packages.broken & pins.stack(facts)))
    if broken and node.driver.owner != "external":
        summary = f"a package transaction did not finish: {broken}"
        yield Finding("packages.interrupted", summary, broken, "configured", wish=Wish())
    if node.driver.owner == "host":
        yield from _owed_companions(node, facts)


def _owed_companions(node: Node, facts: Facts) -> Iterator[Finding]:
    """While the driver itself is wrong, its own repair brings them."""
    library, module, owed = facts.driver.library, facts.boot.module, facts.packages.owed
    if not (module and module.version == library and satisfies(library, node.driver.version)):
        return
    names = sorted(name for name in companions.owed(facts) if upstream(owed[name]) == library)
    if not names or facts.packages.broken:
        return
    pattern = "|".join(re.escape(name.partition(":")[0]) for name in names)
    offers, sources, _ = repositories.offers(node, facts, (), pattern)
    found = [o for name in names for o in offers.get(name, []) if o.version == owed[name]]
    summary = f"a change of driver was cut off before it installed {', '.join(names)}"
    problem = Finding("packages.interrupted", summary, ", ".join(names), "installed")
    install = tuple(sorted({f"{offer.name}={offer.version}" for offer in found}))
    if not install:
        yield replace(
            problem, summary=f"{summary}, and they are no longer on offer", severity="warning"
        )
        return
    yield replace(problem, wish=Wish(Request(install), sources))


def resolve(node: Node, facts: Facts, findings: list[Finding]) -> list[Finding]:
    """The same findings with the transaction as their fix, and those for its repositories."""
    wish = _merged([finding.wish for finding in findings if finding.wish], facts)
    if facts.packages.has_relations:
        wish = kernel_modules.brought_along(node, facts, wish)
    wish = replace(wish, request=family(node, facts).scoped(wish.request, wish.sources))
    operations = _simulate(wish, facts)
    solution = Solution(facts, operations)
    guards.check(node, wish, solution)

    hold = pins.stack_of(solution.after, {facts.boot.running, wish.kernel or facts.boot.next})
    unloads = node.driver.owner != "host" and bool(wish.request.remove and facts.driver.loaded)
    fix = Transact(wish.request, operations, tuple(sorted(hold)) if node.pin else (), unloads)
    level = disruption(wish, solution)
    resolved = [replace(f, fix=fix, disruption=level) if f.wish else f for f in findings]
    resolved += guards.warnings(node, solution)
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
        hidden_by = exclusions.of_unsolved(facts, cause)
        summary = f"the transaction cannot be solved:\n{cause}{hint}\n{hidden_by}".strip()
        raise Refusal("packages.unsolvable", summary, cause, " ".join(wish.request.install))
    operations = tuple(answer["operations"])
    if not operations and not facts.packages.broken:
        summary = "the packages are installed, but their files are not: reinstall them"
        raise Refusal("packages.damaged", summary, "files missing", "whole packages")
    return operations
