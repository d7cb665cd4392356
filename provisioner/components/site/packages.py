"""The setting `packages`: each is installed, and one that we installed goes with its entry."""

import re
from collections.abc import Iterator
from dataclasses import replace

from provisioner.components.dcgm import names as dcgm
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.repositories.sources import find_offers
from provisioner.components.site.probe import SETTING
from provisioner.model.finding import Deferred, Finding, PackageRequest, Refusal
from provisioner.packaging import catalog, questions
from provisioner.packaging.questions import Transaction


def assess_missing(node: Node, facts: Facts) -> Iterator[Finding]:
    known = facts.site.is_installed
    if unknown := ", ".join(name for name in node.packages if name not in known):
        summary = f"these facts do not tell whether the node has {unknown}"
        yield Finding("facts.incomplete", summary, blocks=True, unknown=True)
        return
    missing = sorted({name for name in node.packages if not known[name]})
    if not missing:
        return
    try:
        pattern = "|".join(map(re.escape, missing))
        offers, sources, trouble = find_offers(node, facts, (), pattern, tuple(missing))
    except (Refusal, Deferred):
        yield _not_installed(missing)
        raise
    # A misspelt name must not keep the driver from being repaired.
    if unavailable := ", ".join(name for name in missing if name not in offers):
        summary = f"no repository of the node has a package named {unavailable}\n{trouble}".strip()
        yield Finding("packages.listed_unavailable", summary, "not on offer", unavailable)
    if available := tuple(name for name in missing if name in offers):
        request = PackageRequest(
            Transaction(available), sources, claims={SETTING: available}, is_dispensable=True
        )
        yield replace(_not_installed(list(available)), package_request=request)


def _not_installed(names: list[str]) -> Finding:
    listed = ", ".join(names)
    return Finding("packages.listed_missing", f"the node lacks {listed}", "not installed", listed)


def assess_unwanted(node: Node, facts: Facts) -> Iterator[Finding]:
    if node.only_component and "packages" not in node.model_fields_set:
        return  # the role is being used for its checks
    unwanted = tuple(sorted(facts.site.our_installed_packages.difference(node.packages)))
    if node.dcgm.enabled:
        unwanted = tuple(name for name in unwanted if not dcgm.PARTS.fullmatch(name))
    if not unwanted:
        return
    removable = unwanted
    if _obstacle_to_removal(unwanted, facts):
        obstacles = {name: _obstacle_to_removal((name,), facts) for name in unwanted}
        removable = tuple(name for name in unwanted if not obstacles[name])
        for name in sorted(set(unwanted) - set(removable)):
            summary = f"{name} is no longer in `packages`, but is kept: {obstacles[name]}"
            yield Finding("packages.unlisted_kept", summary, name, "removed", "warning")
    if removable:
        listed = ", ".join(removable)
        summary = f"this tool installed {listed}, which `packages` no longer has"
        request = PackageRequest(
            Transaction(remove=removable), removes_ours=removable, is_dispensable=True
        )
        yield Finding("packages.unlisted", summary, listed, "removed", package_request=request)


def _obstacle_to_removal(names: tuple[str, ...], facts: Facts) -> str:
    """Asked apart, since a refusal of the one transaction would stop all work on the node."""
    packages = facts.packages
    if (packages.held - packages.our_holds).intersection(names):
        return "someone holds it"
    if catalog.followers(packages.installed).intersection(names):
        return "it is a part of the driver"
    [answer] = facts.ask(questions.solve((), Transaction(remove=names), packages.our_holds))
    if cause := questions.failure(answer):
        return cause
    own = {f"{name}-" for name in names}
    others = [each.removesuffix("-") for each in answer["operations"] if each not in own]
    return f"removing it would also change {', '.join(others)}" if others else ""
