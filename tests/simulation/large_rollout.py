"""Upgrade a whole Kubernetes fleet in simulated time, with no faults, and count what that costs.

    python -m tests.simulation.large_rollout NODES

prints the counts as JSON. As in all simulations, a probe is assessed once for each state.
"""

import gc
import json
import math
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from provisioner.cluster.client.tools import PAGE_SIZE
from tests.loop.fakes.api_server import FakeApiServer
from tests.loop.fakes.machine import NEW
from tests.loop.fleet import Fleet
from tests.simulation.machines import SimulatedMachine
from tests.simulation.world import simulating

NODES_IN_A_RACK = 20
REBOOT_SECONDS = (240, 480)


class CountingApiServer(FakeApiServer):
    """Each Node has a ResourceSlice. A list costs a request for each of its pages."""

    def __init__(self, machines, history):
        super().__init__(machines, history)
        self.counts = Counter()
        self._cordoned = set()
        self._slices = {name: _slice_of(name) for name in machines}

    @property
    def cordoned(self):
        return self._cordoned

    def get(self, path):
        reply = super().get(path)
        objects = len(reply["items"]) if reply and "items" in reply else 1
        self.counts["API requests"] += max(math.ceil(objects / PAGE_SIZE), 1)
        self.counts["API objects"] += objects
        return reply

    def slices_on(self, node):
        return [self._slices[node]] if node else list(self._slices.values())

    def replace(self, item):
        super().replace(item)
        self.counts["API requests"] += 1
        if item["spec"].get("unschedulable"):
            self._cordoned.add(item["metadata"]["name"])
        else:
            self._cordoned.discard(item["metadata"]["name"])
        self.counts["most out"] = max(self.counts["most out"], len(self._cordoned))


def _slice_of(node):
    return {"metadata": {"uid": node}, "spec": {"nodeName": node, "driver": "nics.example.com"}}


def upgrade(size, folder):
    """The budget is a tenth of the fleet and a fifth of each rack, and --forks is that tenth."""
    spread = {"by": "rack", "max_unavailable": "20%"}
    fleet = Fleet(folder, size, {"rollout": {"max_unavailable": "10%", "spread": spread}})
    fleet.machines = {name: SimulatedMachine(name, fleet.clock) for name in fleet.machines}
    for machine in fleet:
        # No two take equally long to boot, so turns end one by one.
        machine.reboot_seconds = random.Random(machine.name).uniform(*REBOOT_SECONDS)
    fleet.settings["nodes"] = {
        name: {"labels": {"rack": f"r{index // NODES_IN_A_RACK}"}}
        for index, name in enumerate(fleet.machines)
    }
    fleet.join_kubernetes()
    fleet.api = CountingApiServer(fleet.machines, fleet.history)
    fleet.driver, fleet.forks = "595", size // 10
    fleet.show_tally = lambda tally: None
    began = time.process_time()
    with simulating():
        result = fleet.apply_in_simulated_time()
    seconds = time.process_time() - began
    assert result.exit_code == 0 and all(machine.loaded == NEW for machine in fleet)
    events = Counter(event for _, event in fleet.history.events)
    return {
        **fleet.api.counts,
        "probes": events["probe"] + events["lock"] + events["finish_pass"],
        "roll calls": events["roll_call"],
        "CPU seconds": seconds,
        "simulated seconds": fleet.clock.monotonic(),
    }


if __name__ == "__main__":
    gc.set_threshold(100_000)  # as the command does
    with tempfile.TemporaryDirectory() as name:
        print(json.dumps(upgrade(int(sys.argv[1]), Path(name))))
