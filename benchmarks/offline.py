"""The commands that reach no node."""

import shutil
from pathlib import Path
from statistics import median

from benchmarks.timing import PROVISIONER, measure, say


def run(folder: Path, facts: Path) -> None:
    """`facts` is the saved file of one converged node."""
    saved = folder / "many"
    saved.mkdir()
    head = (folder / "inventory.yaml").read_text().partition("\nnodes:")[0]
    for size in (1000, 10_000):
        nodes = "".join(f"  n{n}: {{address: 10.0.{n >> 8}.{n & 255}}}\n" for n in range(size))
        (folder / f"{size}.yaml").write_text(f"{head}\nnodes:\n{nodes}")
    for number in range(10_000):
        shutil.copy(facts, saved / f"n{number}.json")
    for work, argv in (
        ("`--help`", ["--help"]),
        ("`validate`, 10,000 nodes", ["validate", "-i", folder / "10000.yaml"]),
    ):
        say(work, f"{median(measure(PROVISIONER, *argv).seconds for _ in range(3)):.2f} s")
    for size in (1000, 10_000):
        cost = measure(
            PROVISIONER, "plan", "--facts", saved, "-i", folder / f"{size}.yaml", memory=True
        )
        say(f"`plan --facts`, {size:,} nodes", f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB")
