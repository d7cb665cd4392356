"""Run many seeds on every core, or one seed with its whole trace."""

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from tests.simulation import world

_SEEDS_PER_TASK = 50


def _simulate_some(seeds):
    counts = Counter()
    with world.simulating():
        reports = [world.simulate(seed, counts) for seed in seeds]
    return [report for report in reports if report], counts


def simulate_all(count):
    """The reports of the violations, and how often each event and fault occurred."""
    tasks = [range(count)[at : at + _SEEDS_PER_TASK] for at in range(0, count, _SEEDS_PER_TASK)]
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(_simulate_some, tasks))
    reports = [report for some, _ in results for report in some]
    return reports, sum((counts for _, counts in results), Counter())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=500, help="how many, counted from 0")
    parser.add_argument("--seed", type=int, help="only this one")
    arguments = parser.parse_args()
    if arguments.seed is None:
        reports, counts = simulate_all(arguments.seeds)
    else:
        world.TRACE_LINES = None
        reports, counts = _simulate_some([arguments.seed])
    for name, count in sorted(counts.items()):
        print(f"{count:10,} {name}")
    print(*reports[:3], sep="\n\n")
    print(*(report.partition("\n")[0] for report in reports), sep="\n")
    print(f"{len(reports)} violations")
    return 1 if reports else 0


if __name__ == "__main__":
    sys.exit(main())
