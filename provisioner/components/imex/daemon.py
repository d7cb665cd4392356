"""What the running daemon has, which may differ from what is on the disk."""

import ipaddress

from provisioner.components.imex.facts import Service
from provisioner.components.imex.table import Peer


def list_in_use(service: Service) -> tuple[str, ...]:
    """The daemon's own list, where it can be compared with the file. Otherwise the file's."""
    shown = tuple(peer.address.lower() for peer in service.table)
    if not shown:
        return service.nodes
    if len(shown) != len(service.nodes):
        return shown
    if all(map(_is_ip_address, (*shown, *service.nodes))):
        return shown
    # A daemon may show a host name as its address, which says nothing against the file.
    has_same_kinds = list(map(_is_ip_address, shown)) == list(map(_is_ip_address, service.nodes))
    return shown if has_same_kinds and service.is_list_newer else service.nodes


def has_other_version(peer: Peer, installed: str) -> bool:
    """Some releases show only the first two parts of their version, and some show none."""
    return peer.version[:1].isdigit() and not f"{installed}.".startswith(f"{peer.version}.")


def _is_ip_address(text: str) -> bool:
    try:
        return str(ipaddress.ip_address(text)) == text
    except ValueError:
        return False
