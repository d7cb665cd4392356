"""The probe's CPU time on a converged lab node, beside that of the released probe."""

import subprocess
import sys
from pathlib import Path
from statistics import median

from benchmarks.timing import say
from lab.nodes import Lab
from provisioner.engine.calls import Probe
from provisioner.inventory.load import load
from provisioner.remote import bundle, probe

NODE = "gpu01"
RUNS = 41
# bash times the probe and all that it starts on the node, so the cost of entering it is left out.
_TIMED = 'script=$(cat); TIMEFORMAT="%U %S"; time sh -c "$0" <<< "$script"'
_PRINT_RELEASED_SCRIPT = """\
from provisioner.remote import bundle
print(bundle.script({"call": "probe.collect", "arguments": {}}))
"""


def run(lab: Lab, inventory: Path, released: Path) -> None:
    """`released` is a folder that holds the released source tree."""
    scripts = {"today": _todays_script(inventory), "released": _released_script(released)}
    seconds: dict[str, list[float]] = {name: [] for name in scripts}
    for number in range(RUNS):
        # The two take turns at going first.
        for name in sorted(scripts, reverse=number % 2 == 1):
            seconds[name].append(_cpu_seconds(lab, scripts[name]))
    today, before = median(seconds["today"]), median(seconds["released"])
    say(
        f"The probe's CPU time on a converged node, median of {RUNS}",
        f"{today * 1000:.0f} ms, against the release's {before * 1000:.0f} ms: "
        f"{today / before:.2f} times as much",
    )


def _todays_script(inventory: Path) -> str:
    options = Probe.of(load(inventory).nodes[NODE]).options
    arguments = {"components": bundle.probing_components(), "options": options}
    return bundle.script(probe.collect, arguments)


def _released_script(released: Path) -> str:
    # -E and -S keep today's package out of sight, so the one in the working folder is imported.
    argv = [sys.executable, "-E", "-S", "-B", "-c", _PRINT_RELEASED_SCRIPT]
    return subprocess.check_output(argv, cwd=released, text=True)


def _cpu_seconds(lab: Lab, script: str) -> float:
    command = lab.command(NODE, "bash", "-c", _TIMED, bundle.COMMAND)
    done = subprocess.run(command, input=script, capture_output=True, text=True, check=True)
    sections = (bundle.reply(done.stdout) or {}).get("probe", {})
    has_failed = any(section.get("failed") for section in sections.values())
    if has_failed or "query" not in sections.get("smi", {}):
        sys.exit(f"the probe has not done what was to be measured: {done.stdout[-1000:]}")
    user, system = map(float, done.stderr.split()[-2:])
    return user + system
