"""A package that the GPUs can do without must not hold up the rest of the transaction."""

from dataclasses import replace

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages import transaction
from provisioner.model.finding import Finding, Refusal


def resolve(node: Node, facts: Facts, findings: list[Finding]) -> list[Finding]:
    """As `transaction.resolve`, with as few of the dispensable requests left out as it takes.

    A refusal stops all work on the node. What is left out is tried again in the next pass, which
    also orders a removal and an installation that cannot be made together.
    """
    try:
        return transaction.resolve(node, facts, findings)
    except Refusal as refusal:
        whole = last = refusal
    dispensable = [f for f in findings if f.package_request and f.package_request.is_dispensable]
    attempts = [[each] for each in reversed(dispensable)]
    if len(dispensable) > 1:
        attempts.append(dispensable)
    for left_out in attempts:
        rest = [_without_request(f, whole) if f in left_out else f for f in findings]
        if not any(finding.package_request for finding in rest):
            return rest
        try:
            return transaction.resolve(node, facts, rest)
        except Refusal as refusal:
            last = refusal
    raise last


def _without_request(finding: Finding, refusal: Refusal) -> Finding:
    summary = f"{finding.summary}\nThat is left for now, since {refusal.finding.summary}"
    return replace(finding, summary=summary, package_request=None)
