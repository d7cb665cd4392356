"""The commands that reach no node."""

from pathlib import Path
from statistics import median

from benchmarks import fleet
from benchmarks.timing import PROVISIONER, measure, say

SIZES = (1000, 10_000)
# Some nodes have drifted. Any other exit code means that not every node was assessed.
_EXPECTING_DRIFT = ("sh", "-c", '"$@"; test $? = 3', "sh")


def run(folder: Path, facts: Path) -> None:
    """`facts` is the saved file of one converged Ubuntu node, and `folder` has its inventory."""
    saved = folder / "many"
    saved.mkdir()
    fleet.save(saved, facts, max(SIZES))
    lab_inventory = (folder / "inventory.yaml").read_text()
    inventories = {size: folder / f"{size}.yaml" for size in SIZES}
    for size, path in inventories.items():
        path.write_text(fleet.inventory(lab_inventory, size))
    for work, argv in (
        ("`--help`", ["--help"]),
        (f"`validate`, {max(SIZES):,} nodes", ["validate", "-i", inventories[max(SIZES)]]),
    ):
        say(work, f"{median(measure(PROVISIONER, *argv).seconds for _ in range(3)):.2f} s")
    for size, path in inventories.items():
        plan = ("plan", "--facts", str(saved), "-i", str(path))
        cost = measure(*_EXPECTING_DRIFT, PROVISIONER, *plan, memory=True)
        figure = f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB"
        say(f"`plan --facts`, {size:,} nodes that differ", figure)
