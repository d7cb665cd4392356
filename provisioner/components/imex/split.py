"""A change of driver splits a domain, if it has peers that take no turn with the node."""

from collections.abc import Iterable

from provisioner.components.facts import Facts
from provisioner.components.imex.installation import installed_versions
from provisioner.components.node import Node
from provisioner.model.finding import Finding


def warn_of_split(node: Node, facts: Facts, findings: Iterable[Finding]) -> list[Finding]:
    old = facts.driver.library
    if not (_has_peers_out_of_reach(node) and old and installed_versions(facts)):
        return []
    requests = [finding.package_request for finding in findings if finding.fix]
    new = next((each.driver for each in requests if each and each.driver not in (None, old)), None)
    if not new:
        return []
    summary = (
        f"the IMEX domain {node.imex.domain} has peers that take no turn with this node, so it is "
        f"split until all have driver {new}: keep jobs that span its nodes away until then"
    )
    return [Finding("imex.split", summary, old, new, "warning")]


def _has_peers_out_of_reach(node: Node) -> bool:
    """A role knows no other node, and an inventory may not have all of the list's."""
    if not node.imex_domain:
        return len(node.imex.nodes) > 1
    members = node.imex_domain.members
    is_any_unmanaged = any(not (each.is_managed or each.is_out_of_service) for each in members)
    return is_any_unmanaged or len(node.imex.nodes) > len(members)
