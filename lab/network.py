"""A lab's private network: this machine reaches the nodes, and nothing leaves it."""

import json
import sys
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path

from lab.host import LIMITS, LabError, host_lock, podman


def create(name: str, image: str) -> IPv4Network:
    """The network's subnet. Its first two addresses are taken."""
    # podman chooses a free subnet, but gives an internal bridge an address only when told to.
    create = ("network", "create", "--internal", "--disable-dns")
    with host_lock("network"):
        podman(*create, name)
        details = json.loads(podman("network", "inspect", name))[0]
        subnet = IPv4Network(details["subnets"][0]["subnet"])
        podman("network", "rm", name)
        podman(*create, "--subnet", str(subnet), "--gateway", str(subnet[1]), name)
    # The bridge goes when its last container stops. While a lone node rebooted, connections to
    # it would then follow the default route, off this machine.
    anchor = ("--name", f"{name}-anchor", "--network", name, "--ip", str(subnet[2]))
    podman("run", "--detach", *anchor, *LIMITS, image, "sleep", "infinity")
    if not is_on_link(subnet, Path("/proc/net/route").read_text()):
        raise LabError(f"podman gave this machine no route of its own to {subnet}")
    return subnet


def is_on_link(subnet: IPv4Network, routes: str) -> bool:
    def address(text: str) -> IPv4Address:
        return IPv4Address(int(text, 16).to_bytes(4, sys.byteorder))

    wanted = (subnet.network_address, IPv4Address(0), subnet.netmask)
    rows = [line.split() for line in routes.splitlines()[1:]]
    return any((address(row[1]), address(row[2]), address(row[7])) == wanted for row in rows)


def remove(name: str) -> None:
    podman("rm", "--force", "--ignore", "--time", "0", f"{name}-anchor")
    if name in podman("network", "ls", "--quiet").split():
        podman("network", "rm", name)
