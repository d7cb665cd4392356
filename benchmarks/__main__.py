"""Print the figures of docs/performance.md. Run it as root, on an idle machine."""

import argparse
from importlib.metadata import version

from benchmarks import changing, checking, labs, offline, probe, slow_link
from benchmarks.contenders import HERE, Contenders

_PEERS = ("ansible-core", "ansible-runner", "mitogen", "pyinfra")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--nodes", type=int, default=50, help="how many are checked")
    parser.add_argument("--bare", type=int, default=10, help="how many get their first apply")
    parser.add_argument("--upgraded", type=int, default=20, help="how many are upgraded")
    parser.add_argument("--simulated", type=int, default=10_000, help="the simulated fleet's size")
    sizes = parser.parse_args()

    print(", ".join(f"{name} {version(name)}" for name in _PEERS))
    print("| Work | Measured |\n|---|---|")
    with labs.released_tree() as released, labs.converged_by(HERE.parent) as snapshot:
        with labs.lab(1, snapshot) as (lab, inventory):
            probe.run(lab, inventory, released)
            slow_link.compare(lab, inventory)
            facts = inventory.parent / "facts"
            Contenders(inventory, 1).ours("check", "--save-facts", facts)
            offline.run(inventory.parent, facts / "gpu01.json")
        for size in (sizes.simulated // 10, sizes.simulated):
            changing.simulated_rollout(size)
        changing.first_apply(sizes.bare)
        changing.upgrade(sizes.upgraded, snapshot, released)
        with labs.lab(sizes.nodes, snapshot) as (_, inventory):
            checking.compare(inventory, sizes.nodes)


if __name__ == "__main__":
    main()
