"""A transaction that was cut off, and left packages of the GPU stack half installed."""

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.pins.stack import installed_stack
from provisioner.model.finding import Finding, PackageRequest


def interrupted_transaction(node: Node, facts: Facts) -> Finding | None:
    broken = ", ".join(sorted(_ours_to_finish(facts)))
    if not broken or (node.driver.owner == "external" and not _is_updates_work(facts)):
        return None
    summary = f"a package transaction did not finish: {broken}"
    # Every transaction first finishes what is broken, so an empty one will do.
    request = PackageRequest(updates_system=_is_updates_work(facts))
    return Finding("packages.interrupted", summary, broken, "configured", package_request=request)


def is_others_work(facts: Facts) -> bool:
    """Whether any half-installed packages were left by someone else, and are not ours to finish."""
    return not (facts.host.disrupted or _ours_to_finish(facts))


def _ours_to_finish(facts: Facts) -> frozenset[str]:
    broken = facts.packages.broken
    if not broken or _is_updates_work(facts):
        return broken
    return broken & installed_stack(facts)


def _is_updates_work(facts: Facts) -> bool:
    """An update may have left any package half installed.

    If a person completes it by hand, its record stays open until the next run, and says nothing
    of what others break meanwhile.
    """
    has_broken_its_own = not facts.packages.broken.isdisjoint(facts.updates.planned)
    return facts.updates.is_cut_off and (facts.host.disrupted or has_broken_its_own)
