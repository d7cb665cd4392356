"""Every node of the domain is connected to every other.

A peer's trouble is no fault of this node. So the finding is never an outage and has no fix, and
therefore holds no turn, takes no node into quarantine and restarts nothing.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from provisioner.components.imex import table
from provisioner.components.imex.facts import Service
from provisioner.components.imex.settings import Member
from provisioner.components.imex.table import Peer
from provisioner.components.node import Node
from provisioner.model.finding import Finding, Trait

# The daemons have spoken and refused each other, so waiting would not help.
_REFUSALS = {table.OTHER_VERSION, table.OTHER_NODE_MAP, table.NOT_AUTHENTICATED}
_MOST_PAIRS = 3


def assess(node: Node, service: Service) -> Iterator[Finding]:
    """The daemon is known to run with the wanted list, so the table has that list's order."""
    if not service.table:
        cause = f"nvidia-imex-ctl -N shows no connections ({service.error})"
        if service.is_starting:
            cause = "the daemon is still starting, as when it waits for peers after an unclean end"
        yield _not_connected(node, [cause], is_transient=True)
        return
    members = {member.address: member for member in _members(node)}
    labels = {}
    for index, address in enumerate(node.imex.nodes):
        member = members.get(address)
        if not (member and member.is_out_of_service):
            labels[index] = f"{member.name} ({address})" if member else address
    causes = _causes(service.table, labels, local_peer(node, service))
    if causes:
        cells = {service.table[a].links[b] for a in labels for b in labels}
        yield _not_connected(node, causes, is_transient=cells.isdisjoint(_REFUSALS))


def local_peer(node: Node, service: Service) -> Peer | None:
    """Older releases do not mark the local node."""
    own = [member.address for member in _members(node) if member.name == node.name]
    own_addresses = {*own, node.imex.address}
    by_place = zip(service.table, node.imex.nodes, strict=False)
    marked = [peer for peer in service.table if peer.is_local]
    listed = [peer for peer, address in by_place if address in own_addresses]
    return next(iter(marked or listed), None)


def _members(node: Node) -> tuple[Member, ...]:
    return node.imex_domain.members if node.imex_domain else ()


def _causes(peers: tuple[Peer, ...], labels: dict[int, str], local: Peer | None) -> list[str]:
    """`labels` has the nodes that count, by their places in the table."""
    own = next((index for index in labels if peers[index] is local), None)
    troubled: dict[str, list[int]] = defaultdict(list)
    for index in labels:
        peer = peers[index]
        if not peer.is_ready:
            is_silent = peer.status == "UNAVAILABLE"
            troubled["not reachable" if is_silent else f"in the state {peer.status}"].append(index)
            continue
        # Where the local node is not known, only the peer's cell for itself can be read here.
        observer = index if own is None else own
        if trouble := _between(peers, observer, index):
            troubled[trouble].append(index)
    causes = [
        f"{', '.join(labels[index] for index in indexes)}: {trouble}"
        for trouble, indexes in troubled.items()
    ]
    named = {index for indexes in troubled.values() for index in indexes}
    among_others = [
        f"{labels[first]} and {labels[second]}: {trouble}"
        for first, second in combinations(sorted(labels.keys() - named), 2)
        if (trouble := _between(peers, first, second))
    ]
    if len(among_others) > _MOST_PAIRS:
        among_others[_MOST_PAIRS:] = [f"and {len(among_others) - _MOST_PAIRS} more pairs"]
    return causes + among_others


def _between(peers: tuple[Peer, ...], first: int, second: int) -> str:
    """What keeps the two apart, by what either of them says."""
    cells = {peers[first].links[second], peers[second].links[first]} - {table.CONNECTED}
    if table.OTHER_VERSION in cells:
        return f"another version, {peers[second].version} against {peers[first].version}"
    if table.OTHER_NODE_MAP in cells:
        return "another node map"
    if table.NOT_AUTHENTICATED in cells:
        return "authentication fails"
    return f"no connection ({', '.join(sorted(cells))})" if cells else ""


def _not_connected(node: Node, causes: list[str], is_transient: bool) -> Finding:
    observed = "; ".join(causes)
    return Finding(
        "imex.peers",
        f"the IMEX domain {node.imex.domain} is not connected: {observed}",
        observed,
        "every peer connected",
        extra_traits=(Trait.TRANSIENT,) if is_transient else (),
    )
