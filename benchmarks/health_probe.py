"""What the section `health` adds to the probe, on one converged lab node.

python -m benchmarks.health_probe [--hardware a100-pcie] [--runs 41]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.timing import measure, say
from lab import nodes
from lab.systems import HARDWARE
from provisioner.components.node import Node
from provisioner.engine.calls import Probe
from provisioner.inventory.load import load
from provisioner.remote import bundle, probe

BOUND = 0.15
# bash times the probe and all that it starts on the node, so that podman's own cost is left out.
_TIMED = 'script=$(cat); TIMEFORMAT="%R %U %S"; time sh -c "$0" <<< "$script"'


class Times(NamedTuple):
    wall: float
    cpu: float


def _script(node: Node, with_health: bool) -> str:
    """Without health, its modules are not imported either."""
    components = [name for name in bundle.probing_components() if with_health or name != "health"]
    health = node.health.model_copy(update={"enabled": with_health})
    options = Probe.of(node.model_copy(update={"health": health})).options
    return bundle.script(probe.collect, {"components": components, "options": options})


def _times(command: list[str], script: str, with_health: bool) -> Times:
    done = subprocess.run(command, input=script, capture_output=True, text=True, check=True)
    reply = bundle.reply(done.stdout) or {}
    health = reply.get("probe", {}).get("health", {})
    if with_health != bool(health.get("smi", {}).get("gpus")):
        sys.exit(f"the probe has not done what was to be measured: {done.stdout[-1000:]}")
    wall, user, system = map(float, done.stderr.split()[-3:])
    return Times(wall, user + system)


def _interleaved(command: list[str], node: Node, runs: int) -> dict[bool, list[Times]]:
    """By whether health was read. The two take turns at going first."""
    scripts = {with_health: _script(node, with_health) for with_health in (False, True)}
    samples: dict[bool, list[Times]] = {False: [], True: []}
    for run in range(runs):
        for with_health in (False, True) if run % 2 else (True, False):
            samples[with_health].append(_times(command, scripts[with_health], with_health))
    return samples


def _compare(what: str, without: list[float], with_health: list[float]) -> float:
    before, after = median(without), median(with_health)
    added = after / before - 1
    figures = f"{before * 1000:.0f} ms without health, {after * 1000:.0f} ms with it: {added:+.1%}"
    say(f"The probe's {what}, medians of {len(without)}", figures)
    return added


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.health_probe")
    parser.add_argument("--hardware", default="a100-pcie", choices=HARDWARE)
    parser.add_argument("--runs", type=int, default=41)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="bench") as name:
        inventory = Path(name, "inventory.yaml")
        try:
            lab = nodes.up(Path(name), "ubuntu-24.04", args.hardware)
            apply = ("apply", "-i", inventory, "--yes", "--allow=reboot")
            measure(sys.executable, "-m", "provisioner", *apply)
            command = lab.command("gpu01", "bash", "-c", _TIMED, bundle.COMMAND)
            samples = _interleaved(command, load(inventory).nodes["gpu01"], args.runs)
        finally:
            nodes.down(Path(name))
    without, with_health = samples[False], samples[True]
    added = (
        _compare("wall time", [t.wall for t in without], [t.wall for t in with_health]),
        _compare("CPU time", [t.cpu for t in without], [t.cpu for t in with_health]),
    )
    if max(added) > BOUND:
        print(f"Health may add at most {BOUND:.0%}.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
