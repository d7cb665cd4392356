"""`apply`: on bare nodes, as an upgrade, and as a simulated rollout of a large fleet."""

import json
import sys
from pathlib import Path

from benchmarks.contenders import HERE, Contenders
from benchmarks.labs import APPLY, RELEASE, converged_by, lab
from benchmarks.timing import Cost, measure, say

_PER_NODE = ("API requests", "API objects", "probes", "roll calls")


def first_apply(count: int) -> None:
    with lab(count) as (_, inventory):
        theirs = Contenders(inventory, count).playbook().seconds
    with lab(count) as (_, inventory):
        ours = Contenders(inventory, count).ours(*APPLY).seconds
    figure = f"{ours:.0f} s; the playbook {theirs:.0f} s, {theirs / ours:.1f} times as long"
    say(f"First `apply`, {count} bare nodes", figure)


def upgrade(count: int, snapshot: str, released: Path) -> None:
    """Each version upgrades nodes that it has prepared itself."""
    ours = _upgrade(count, snapshot, HERE.parent)
    with converged_by(released) as their_snapshot:
        theirs = _upgrade(count, their_snapshot, released)
    for name, cost in (("", ours), (f", with {RELEASE}", theirs)):
        controller = f"{cost.cpu_seconds:.0f} s of CPU and {cost.megabytes:.0f} MB"
        figure = f"{cost.seconds:.0f} s; {controller} on the controller"
        say(f"An upgrade of {count} nodes with a budget of 100%{name}", figure)


def _upgrade(count: int, snapshot: str, tree: Path) -> Cost:
    with lab(count, snapshot) as (_, inventory):
        text = inventory.read_text()
        assert 'version: "580"' in text
        inventory.write_text(text.replace('version: "580"', 'version: "595"'))
        return Contenders(inventory, count).ours(*APPLY, memory=True, tree=tree)


def simulated_rollout(size: int) -> None:
    cost = measure(sys.executable, "-m", "tests.simulation.large_rollout", str(size))
    counts = json.loads(cost.output)
    each = [f"{counts['CPU seconds'] / size * 1000:.1f} ms of CPU"]
    each += [f"{counts[name] / size:.1f} {name}" for name in _PER_NODE]
    figure = f"{counts['most out']:,} slots in use; for each node {', '.join(each)}"
    say(f"A simulated rollout of {size:,} nodes at 10%, with as many forks", figure)
