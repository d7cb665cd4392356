"""The settings that describe IMEX domains that someone has set up by hand."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from provisioner.components.driver_options import discover as driver_options
from provisioner.components.facts import Facts
from provisioner.components.imex import daemon
from provisioner.components.imex.installation import installed_versions
from provisioner.components.imex.rules import CHANNEL_COUNT
from provisioner.components.imex.settings import in_usual_order, peer_address
from provisioner.packaging.versions import branch


@dataclass
class Domains:
    settings: dict[str, dict[str, object]] = field(default_factory=dict)  # by the host's name
    notes: list[str] = field(default_factory=list)


def domains(hosts: Mapping[str, Facts]) -> Domains:
    """Hosts whose daemons run with the same list form one domain."""
    found = Domains()
    by_list: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for name, facts in hosts.items():
        service = facts.imex.service if facts.imex else None
        if not (service and service.is_running):
            continue
        if address := _own_address(facts):
            by_list[service.nodes][name] = address
        else:
            found.notes.append(
                f"{name} runs IMEX, but `apply` would have to change it: it is in no domain here."
            )
    for number, (nodes, members) in enumerate(by_list.items(), 1):
        _describe(f"domain-{number}", nodes, members, hosts, found)
    return found


def _describe(
    domain: str,
    nodes: tuple[str, ...],
    members: Mapping[str, str],
    hosts: Mapping[str, Facts],
    found: Domains,
) -> None:
    """`members` has each host's own address."""
    kinds = {_what_must_be_alike(hosts[name]) for name in members}
    if len(kinds) > 1 or len(set(members.values())) < len(members):
        found.notes.append(
            f"{', '.join(members)} have one IMEX node list, but differ in their driver's branch or "
            "their channel count, or share an address: they are in no domain here."
        )
        return
    for name, address in members.items():
        found.settings[name] = {"imex.domain": domain, "imex.address": address}
        if nodes != in_usual_order(list(members.values())):
            found.settings[name]["imex.nodes"] = list(nodes)
    if absent := [address for address in nodes if address not in members.values()]:
        found.notes.append(
            f"The IMEX domain {domain} lists {', '.join(absent)}, which no host here with the same "
            "list has. imex.nodes keeps the list whole."
        )


def _own_address(facts: Facts) -> str | None:
    """None unless the service is so complete that `apply` would add nothing to it."""
    assert facts.imex and facts.imex.service
    service = facts.imex.service
    is_enabled = service.unit is not None and service.unit.state == "enabled"
    if not (is_enabled and installed_versions(facts) == {facts.driver.library}):
        return None
    if service.is_masked or not (service.table and _is_valid(service.nodes)):
        return None
    if daemon.list_in_use(service) != service.nodes:
        return None
    peers = dict(zip(service.nodes, service.table, strict=True))
    own = [address for address, peer in peers.items() if peer.is_local] or service.own_addresses
    if len(own) != 1 or daemon.has_other_version(peers[own[0]], facts.driver.library or ""):
        return None
    return own[0]


def _is_valid(nodes: tuple[str, ...]) -> bool:
    try:
        return len(set(map(peer_address, nodes))) == len(nodes)
    except ValueError:
        return False


def _what_must_be_alike(facts: Facts) -> tuple[int, object]:
    options = driver_options.settings(facts).get("driver.options")
    count = options.get(CHANNEL_COUNT) if isinstance(options, dict) else None
    return branch(facts.driver.library or ""), count
