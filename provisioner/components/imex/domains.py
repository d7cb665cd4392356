"""Forms domains from the nodes of a whole inventory."""

from collections import defaultdict
from collections.abc import Iterable

from provisioner.components.imex import dra
from provisioner.components.imex.settings import Domain, Member, in_usual_order, peer_address
from provisioner.components.node import Node


def with_node_lists(nodes: Iterable[Node]) -> dict[str, Node]:
    """The members of domains, each with its domain and with the node list that it is to have."""
    found = {}
    for name, nodes_of_domain in by_domain(nodes).items():
        members = tuple(
            Member(node.name, address_of(node), bool(node.out_of_service), node.managed)
            for node in nodes_of_domain
        )
        domain = Domain(name, members)
        addresses = in_usual_order([member.address for member in members])
        for node in nodes_of_domain:
            imex = node.imex
            if dra.host_runs_daemon(node) and not imex.nodes:
                imex = imex.model_copy(update={"nodes": addresses})
            found[node.name] = node.model_copy(update={"imex": imex, "imex_domain": domain})
    return found


def by_domain(nodes: Iterable[Node]) -> dict[str, list[Node]]:
    domains = defaultdict(list)
    for node in nodes:
        if node.imex.domain:
            domains[node.imex.domain].append(node)
    return domains


def address_of(node: Node) -> str:
    stated = node.imex.address or (node.address or node.name).strip("[]")
    try:
        return peer_address(stated)
    except ValueError:
        return stated  # rules.py refuses it, where it is needed
