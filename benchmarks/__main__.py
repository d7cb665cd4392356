"""python -m benchmarks [--nodes 50] [--large 200] [--bare 10]"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks import offline, roll_call
from benchmarks.contenders import Contenders
from benchmarks.timing import Cost, say
from lab import nodes
from lab.host import podman

SYSTEM = "ubuntu-24.04"
# logind keeps a user's manager for ten seconds, which would speed up the next login.
LOGOUT_SECONDS = 12
APPLY = ("apply", "--yes", "--allow=reboot")


@contextmanager
def lab(count: int, converged: str | None = None) -> Iterator[Path]:
    """Its inventory, with no limit on disruption: the playbook has none either."""
    with tempfile.TemporaryDirectory(prefix="bench") as name:
        try:
            nodes.up(Path(name), SYSTEM, count=count, snapshot=converged)
            with (inventory := Path(name, "inventory.yaml")).open("a") as handle:
                handle.write("rollout: {max_unavailable: 100%}\n")
            yield inventory
        finally:
            nodes.down(Path(name))


def first_apply(count: int, snapshot: str) -> None:
    with lab(count) as inventory:
        theirs = Contenders(inventory, count).playbook().seconds
    with lab(count) as inventory:
        ours = Contenders(inventory, count).ours(*APPLY).seconds
        opened = nodes.Lab.open(inventory.parent)
        assert isinstance(opened, nodes.Lab)
        podman("commit", "--quiet", opened.container("gpu01"), snapshot)
    say(f"First `apply`, {count} bare nodes", f"{ours:.0f} s; the playbook {theirs:.0f} s")


def _median(contender: Callable[[], Cost], runs: int) -> float:
    def once() -> float:
        time.sleep(LOGOUT_SECONDS)
        return contender().seconds

    return median(once() for _ in range(runs))


def checks(inventory: Path, count: int, large: int) -> None:
    some, facts = Contenders(inventory, count), inventory.parent / "facts"
    Contenders(inventory, 1).ours("check", "--save-facts", facts)
    some.floor()  # untimed: a node's first login is its slowest
    ours = _median(lambda: some.ours("check"), 3)
    say(f"`check`, {count} nodes", f"{ours:.1f} s, {ours / count * 1000:.0f} ms a node")
    floor = _median(some.floor, 3)
    say("The floor", f"{floor:.1f} s; `check` takes {ours / floor:.2f} times as long")
    roll_call.run(inventory, count)
    others: dict[str, tuple[Callable[[], Cost], int]] = {
        "pyinfra": (some.pyinfra, 3),
        "Mitogen": (lambda: some.playbook("--check", mitogen=True), 1),
        "The ordinary playbook": (lambda: some.playbook("--check"), 1),
    }
    for name, (contender, runs) in others.items():
        seconds = _median(contender, runs)
        say(name, f"{seconds:.1f} s, {seconds / ours:.1f} times as long as `check`")
    every = Contenders(inventory, large)
    # Reading the processes' sizes takes time, so it has a run of its own.
    megabytes = every.ours("check", memory=True).megabytes
    seconds = _median(lambda: every.ours("check"), 1)
    each = f"{seconds / large * 1000:.0f} ms a node"
    say(f"`check`, {large} nodes", f"{seconds:.1f} s, {each}, {megabytes:.0f} MB")
    offline.run(inventory.parent, facts / "gpu01.json")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    for name, default in (("--nodes", 50), ("--large", 200), ("--bare", 10)):
        parser.add_argument(name, type=int, default=default)
    sizes, snapshot = parser.parse_args(), "localhost/provisioner-lab-converged:bench"
    first_apply(sizes.bare, snapshot)
    try:
        with lab(max(sizes.nodes, sizes.large), snapshot) as inventory:
            checks(inventory, sizes.nodes, sizes.large)
    finally:
        podman("rmi", "--force", snapshot)


if __name__ == "__main__":
    main()
