"""Rules across one node's settings, and across the members of a domain."""

import re
from collections.abc import Iterable, Iterator, Sequence

from provisioner.components.component import BrokenRules
from provisioner.components.driver_options.parameters import shown_value
from provisioner.components.imex import dra
from provisioner.components.imex.domains import address_of, by_domain
from provisioner.components.imex.settings import peer_address
from provisioner.components.node import Node
from provisioner.packaging.versions import satisfies

CHANNEL_COUNT = "NVreg_ImexChannelCount"
_USUAL_CHANNEL_COUNT = "2048"
# A node's name, one of its settings, and what is wrong with that.
BrokenByMembers = Iterator[tuple[str, str, str]]


def broken(node: Node) -> BrokenRules:
    imex, owner = node.imex, node.driver.owner
    if not imex.domain:
        for name in ("address", "nodes", "daemon"):
            if getattr(imex, name) != type(imex).model_fields[name].default:
                yield f"imex.{name}", "needs imex.domain"
    elif owner == "guest":
        yield "imex.domain", "needs a driver on the host, but driver.owner is guest"
    elif node.hosts_virtual_machines:
        yield "imex.domain", "cannot go with cluster.sandbox: kubevirt, whose guests get the GPUs"
    elif dra.has_incomplete_host_managed_config(node):
        message = (
            "cannot tell who runs the daemon: under cluster.operator.values.draDriver, IMEX_MODE "
            "must be hostManaged for both the controller and the kubelet plugin, with the gate "
            "HostManagedIMEXDaemon"
        )
        yield "imex.domain", message
    elif dra.host_runs_daemon(node):
        yield from _with_the_hosts_daemon(node)
    elif dra.is_host_managed(node):
        yield "imex.daemon", "must be host, since the cluster's DRA driver has hostManaged IMEX"
    elif imex.nodes:
        yield "imex.nodes", "has no effect, since the DRA driver writes its daemons' node lists"


def _with_the_hosts_daemon(node: Node) -> BrokenRules:
    if dra.cluster_enables_dra_daemon(node):
        message = (
            "would compete with the DRA driver's own daemon: leave it out, or set "
            "cluster.compute_domains: false"
        )
        yield "imex.daemon", message
    elif node.driver.owner == "operator":
        message = (
            "needs a driver on the host or the DRA driver's ComputeDomains, but driver.owner is "
            "operator"
        )
        yield "imex.domain", message
    elif not re.fullmatch(r"(/[\w.-]+)*", dra.command_socket(node) or "", re.ASCII):
        yield "imex.domain", "needs an absolute path as the DRA driver's IMEX_HOST_SOCKET_PATH"
    elif not node.imex.nodes and node.is_from_playbook:
        yield "imex.nodes", "must list the domain's addresses, since a role sees only one node"


def across_members(nodes: Iterable[Node]) -> BrokenByMembers:
    for members in by_domain(nodes).values():
        if any(map(dra.host_runs_daemon, members)):
            yield from _addresses(members)
        yield from _agreement([node for node in members if not node.out_of_service])


def _addresses(members: Sequence[Node]) -> BrokenByMembers:
    first_at: dict[str, str] = {}
    for node in members:
        address = address_of(node)
        first = first_at.setdefault(address, node.name)
        try:
            peer_address(address)
        except ValueError:
            yield node.name, "imex.address", f"must be given, since no peer can reach {address}"
            continue
        if first != node.name:
            yield node.name, "imex.address", f"is {address}, as for {first}: give each its own"
        elif node.imex.nodes and address not in node.imex.nodes:
            yield node.name, "imex.address", f"is {address}, which imex.nodes does not list"


def _agreement(members: Sequence[Node]) -> BrokenByMembers:
    if not members:
        return
    first = members[0]
    # The most exact version is the one that all the others must admit.
    exact = max(members, key=lambda node: node.driver.version.count("."))
    for node in members:
        same = f"must be the same as for {first.name}, in the IMEX domain {node.imex.domain}"
        if dra.host_runs_daemon(node) != dra.host_runs_daemon(first):
            yield node.name, "imex.daemon", f"{same}: the DRA driver runs the daemon of only one"
        elif node.imex.nodes != first.imex.nodes:
            yield node.name, "imex.nodes", same
        if _channel_count(node) != _channel_count(first):
            yield node.name, f"driver.options.{CHANNEL_COUNT}", same
        version, others = node.driver.version, exact.driver.version
        if version and others and not satisfies(others, version):
            message = (
                f"is {version}, but {others} for {exact.name}: the nodes of the IMEX domain "
                f"{node.imex.domain} connect only with one version"
            )
            yield node.name, "driver.version", message


def _channel_count(node: Node) -> str:
    return shown_value(CHANNEL_COUNT, node.driver.options.get(CHANNEL_COUNT, _USUAL_CHANNEL_COUNT))
