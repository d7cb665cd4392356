"""`check` on converged nodes, beside a bare login and the other contenders."""

import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from benchmarks.contenders import Contenders
from benchmarks.timing import Cost, say

RUNS = 3
# logind keeps a user's manager for ten seconds, which would speed up the next login.
LOGOUT_SECONDS = 12


def compare(inventory: Path, count: int) -> None:
    some = Contenders(inventory, count)
    # Untimed, since a node's first login is its slowest, and reading memory takes time.
    megabytes = some.ours("check", memory=True).megabytes
    ours, our_cpu = _medians(lambda: some.ours("check"), RUNS)
    bare, bare_cpu = _medians(some.bare_login, RUNS)
    say(f"`check`, {count} nodes", f"{ours:.1f} s, {megabytes:.0f} MB; the bare login {bare:.1f} s")
    say(
        "The controller's CPU for it",
        f"{our_cpu:.1f} s, {our_cpu / bare_cpu:.2f} times the bare login's {bare_cpu:.1f} s",
    )
    others: dict[str, tuple[Callable[[], Cost], int]] = {
        "pyinfra": (some.pyinfra, RUNS),
        "Mitogen": (lambda: some.playbook("--check", mitogen=True), 1),
        "the ordinary playbook": (lambda: some.playbook("--check"), 1),
    }
    for name, (contender, runs) in others.items():
        seconds, cpu = _medians(contender, runs)
        figure = f"{seconds:.0f} s, {seconds / ours:.1f} times as long; {cpu:.0f} s of CPU"
        say(f"Its checks with {name}", figure)


def _medians(contender: Callable[[], Cost], runs: int) -> tuple[float, float]:
    """Of the wall time, and of the controller's CPU time."""
    costs = []
    for _ in range(runs):
        time.sleep(LOGOUT_SECONDS)
        costs.append(contender())
    return median(cost.seconds for cost in costs), median(cost.cpu_seconds for cost in costs)
