"""IMEX's settings, and a domain as the inventory makes it up."""

import ipaddress
import re
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from provisioner.model import values
from provisioner.model.section import NotIntent, Section
from provisioner.model.values import Lowered

_HOST_NAME = re.compile(r"([a-z0-9][a-z0-9-]{0,62}\.)*(?!\d+$)[a-z0-9][a-z0-9-]{0,62}")


def peer_address(text: str) -> str:
    """The address in its usual spelling. Raises ValueError unless a peer could connect to it."""
    text = text.lower()
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        if not _HOST_NAME.fullmatch(text):
            raise ValueError("must be an IP address or a host name, without a port") from None
        is_for_peers = text.partition(".")[0] != "localhost"
    else:
        # Python takes any text for the name of an interface, even several lines.
        if "%" in text:
            raise ValueError("must not name an interface, since every node gets the same list")
        if getattr(address, "ipv4_mapped", None):
            raise ValueError("must be written as a plain IPv4 address")
        text = str(address)
        is_for_peers = not (address.is_loopback or address.is_unspecified or address.is_multicast)
    if not is_for_peers:
        raise ValueError("must be an address at which other nodes can reach this one")
    return text


def in_usual_order(addresses: list[str]) -> tuple[str, ...]:
    """Ascending, with numbers compared as numbers, so that 10.0.0.9 comes before 10.0.0.10."""

    def padded(address: str) -> tuple[str, str]:
        return re.sub(r"\d+", lambda number: number[0].zfill(10), address), address

    return tuple(sorted(addresses, key=padded))


def _without_repeats(addresses: tuple[str, ...]) -> tuple[str, ...]:
    for address in addresses:
        if addresses.count(address) > 1:
            raise ValueError(f"has {address} twice")
    return addresses


PeerAddress = Annotated[str, AfterValidator(peer_address)]
DomainName = Annotated[str, values.matching(r"\w[\w.-]{0,62}", "a name such as rack-a")]


class Imex(Section):
    """IMEX, for NVLink between the nodes of a GB200 or GB300 rack. See docs/imex.md."""

    domain: DomainName | None = Field(
        default=None,
        description=(
            "The name of the node's IMEX domain. Nodes that name the same domain form one. "
            "Without it, what provisioner set up is undone, and any other IMEX service is left "
            "alone."
        ),
    )
    # It counts towards the intent as a part of `nodes`.
    address: Annotated[PeerAddress | None, NotIntent] = Field(
        default=None,
        description=(
            "The IP address or host name at which the node's peers reach it. The default is "
            "`address`."
        ),
    )
    nodes: Annotated[tuple[PeerAddress, ...], AfterValidator(_without_repeats)] = Field(
        default=(),
        description=(
            "The domain's whole node list, in its order. The default is the addresses of its "
            "members in the inventory, in ascending order. A role has no such default."
        ),
    )
    daemon: Annotated[Literal["auto", "host", "dra"], Lowered] = Field(
        default="auto",
        description=(
            "Who runs the daemon. With `dra`, the DRA driver does, and the host's unit is masked. "
            "`auto` is `dra` where the settings under `cluster` say so, and otherwise `host`."
        ),
    )


@dataclass(frozen=True)
class Member:
    name: str
    address: str
    is_out_of_service: bool = False
    is_managed: bool = True


@dataclass(frozen=True)
class Domain:
    """It has every member in the inventory, whichever of them a run has selected."""

    name: str
    members: tuple[Member, ...]
