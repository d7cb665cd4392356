"""How many round trips a check takes, from how much longer it lasts over a slow link.

The link carries IP packets, so TCP's handshake and slow start count as they would on a real one.
"""

import fcntl
import os
import queue
import select
import struct
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.contenders import Contenders
from benchmarks.timing import Cost, say
from lab.host import podman, run
from lab.nodes import Lab

ROUND_TRIP = 0.1
RUNS = 9
# RFC 2544 reserves these addresses for benchmarks.
NEAR, FAR = "198.18.0.1", "198.18.0.2"
# From linux/if_tun.h
_TUNSETIFF, _IFF_TUN, _IFF_NO_PI = 0x400454CA, 0x0001, 0x1000


@dataclass
class Link:
    round_trip: float = 0
    is_up: bool = True

    def carry(self, source: int, destination: int) -> None:
        """One direction, until the link is taken down."""
        on_the_way: queue.SimpleQueue[tuple[float, bytes] | None] = queue.SimpleQueue()

        def deliver() -> None:
            for due, packet in iter(on_the_way.get, None):
                time.sleep(max(due - time.monotonic(), 0))
                os.write(destination, packet)

        deliverer = threading.Thread(target=deliver)
        deliverer.start()
        while self.is_up:
            if select.select([source], [], [], 0.2)[0]:
                on_the_way.put((time.monotonic() + self.round_trip / 2, os.read(source, 1 << 16)))
        on_the_way.put(None)
        deliverer.join()


def compare(lab: Lab, inventory: Path) -> None:
    known_hosts = inventory.with_name("known_hosts")
    address = lab.addresses["gpu01"]
    key = next(line for line in known_hosts.read_text().splitlines() if line.split()[0] == address)
    with known_hosts.open("a") as handle:
        handle.write(key.replace(address, FAR, 1) + "\n")
    far_away = inventory.with_name("far.yaml")
    far_away.write_text(inventory.read_text().replace(f"{address}}}", f"{FAR}}}"))
    one = Contenders(far_away, 1)
    with _link_to(lab.container("gpu01")) as link:
        ours = _round_trips(link, lambda: one.ours("check"))
        bare = _round_trips(link, one.bare_login)
    figure = f"{ours:.1f} round trips; the bare login {bare:.1f}, so {ours - bare:.1f} more"
    say(f"`check` over a link with {ROUND_TRIP * 1000:.0f} ms of delay", figure)


def _round_trips(link: Link, contender: Callable[[], Cost]) -> float:
    seconds: dict[float, list[float]] = {0: [], ROUND_TRIP: []}
    for _ in range(RUNS):
        for round_trip, samples in seconds.items():
            link.round_trip = round_trip
            samples.append(contender().seconds)
    return (median(seconds[ROUND_TRIP]) - median(seconds[0])) / ROUND_TRIP


@contextmanager
def _link_to(container: str) -> Iterator[Link]:
    """Both of its devices go when their descriptors are closed."""
    pid = podman("container", "inspect", "--format", "{{.State.Pid}}", container).strip()
    link = Link()
    with _device("bench-near") as near, _device("bench-far") as far:
        run("ip", "link", "set", "bench-far", "netns", pid)
        on_the_node = ("nsenter", "--net", "--target", pid)
        for prefix, name, own, peer in (
            ((), "bench-near", NEAR, FAR),
            (on_the_node, "bench-far", FAR, NEAR),
        ):
            run(*prefix, "ip", "address", "add", own, "peer", peer, "dev", name)
            run(*prefix, "ip", "link", "set", name, "up")
        ways = [threading.Thread(target=link.carry, args=way) for way in ((near, far), (far, near))]
        for way in ways:
            way.start()
        try:
            yield link
        finally:
            link.is_up = False
            for way in ways:
                way.join()


@contextmanager
def _device(name: str) -> Iterator[int]:
    with open("/dev/net/tun", "r+b", buffering=0) as device:
        fcntl.ioctl(device, _TUNSETIFF, struct.pack("16sH", name.encode(), _IFF_TUN | _IFF_NO_PI))
        yield device.fileno()
