"""Everything that is read from a node, in one call that changes nothing."""

import threading
import time
from typing import Callable, Dict, Optional, Sequence

from ..network import Network
from ..shell import Reply, outcome
from . import (
    devices,
    driver,
    fabric,
    firmware,
    gpus,
    host,
    kernel,
    packages,
    passthrough,
    runtime,
    signing,
    subscription,
    toolkit,
)

DEADLINE_SECONDS = 150


def collect(
    peer_to_peer: bool = False,
    red_hat: bool = False,
    network: Optional[Reply] = None,
    certificate: Optional[str] = None,
    arguments: Sequence[str] = (),
    sandbox: bool = False,
) -> Reply:
    # Run as root, nvidia-smi makes the nodes that are missing, which would hide that they were.
    device_nodes = outcome(devices.collect)
    sections: Dict[str, Callable[[], Reply]] = {
        "host": host.collect,
        "state": host.state,
        "pci": gpus.pci,
        "smi": lambda: gpus.smi(peer_to_peer),
        "driver": driver.collect,
        "devices": lambda: device_nodes,
        "toolkit": toolkit.collect,
        "kernel": kernel.collect,
        "signing": lambda: signing.collect(certificate),
        "firmware": lambda: firmware.collect(list(arguments)),
        "fabric": fabric.collect,
        "passthrough": lambda: passthrough.collect(sandbox),
        "packages": packages.collect,
        "subscription": lambda: subscription.collect(red_hat, Network(network or {})),
        "runtime": runtime.collect,
    }
    return {"probe": side_by_side(sections, DEADLINE_SECONDS)}


def side_by_side(sections: Dict[str, Callable[[], Reply]], seconds: float) -> Reply:
    """Each section's result. One that fails or hangs, even in a file read, costs only itself."""
    results = {name: {"failed": True, "msg": f"no answer in {seconds:g} s"} for name in sections}

    def work(name: str) -> None:
        results[name] = outcome(sections[name])

    threads = [threading.Thread(target=work, args=(name,), daemon=True) for name in sections]
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return dict(results)
