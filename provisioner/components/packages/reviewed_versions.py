"""Under a saved plan, a node takes the plan's versions although newer ones have come out.

Where one of them is no longer on offer, the node chooses as it would without a plan. The choice is
then never installed: plan/staleness.py finds that it differs, and says how.
"""

from dataclasses import replace

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.packaging.offers import Offers
from provisioner.packaging.questions import Transaction


def outstanding(node: Node, facts: Facts) -> dict[str, str]:
    """Those of the plan's versions that the node does not have yet."""
    planned = node.reviewed.packages if node.reviewed else {}
    installed = facts.packages.installed
    return {name: version for name, version in planned.items() if installed.get(name) != version}


def without_newer(offers: Offers, node: Node, facts: Facts) -> Offers:
    """The offers, with the plan's version as the newest of each package that has it.

    The installed version stays on offer, since it is the way back from a downgrade.
    """
    kept = dict(offers)
    for name, version in outstanding(node, facts).items():
        versions = [offer.version for offer in offers.get(name, [])]
        if version in versions:
            newer = set(versions[: versions.index(version)]) - {facts.packages.installed.get(name)}
            kept[name] = [offer for offer in offers[name] if offer.version not in newer]
    return kept


def preferring(transaction: Transaction, node: Node, facts: Facts) -> Transaction:
    """The transaction, with the plan's version for each package that it leaves to the solver."""
    versions = outstanding(node, facts) | transaction.prefer
    return replace(transaction, prefer=versions)
