"""What a rollout's roll call costs, beside a probe of the same nodes."""

import time
from pathlib import Path
from statistics import median

from benchmarks.timing import say
from provisioner.components.node import Node
from provisioner.engine.calls import Call, Probe, RollCall
from provisioner.engine.runner import AnsibleEngine
from provisioner.inventory.load import load


def run(inventory: Path, count: int) -> None:
    nodes = load(inventory).managed[:count]
    roll_call = median(_seconds(dict.fromkeys(nodes, RollCall())) for _ in range(3))
    probe = median(_seconds({node: Probe.of(node) for node in nodes}) for _ in range(3))
    say(f"A roll call, {count} nodes", f"{roll_call:.1f} s; their probe {probe:.1f} s")


def _seconds(calls: dict[Node, Call]) -> float:
    """With new connections, as on a fleet that is too large to keep them."""
    with AnsibleEngine(forks=20) as engine:
        started = time.monotonic()
        outcomes = engine.call(calls)
        assert not any(outcome.failure for outcome in outcomes.values())
        return time.monotonic() - started
