"""A fleet moves between one, two and three driver pools, while some of its nodes run GPU pods.

By default, each test takes a short route with one seed. PROVISIONER_POOL_SEEDS=10 runs ten seeds
of each, on a route where the pools also get new versions.
"""

import os
import random
import statistics

import pytest

from tests.cluster.driver_watch import DriverWatch
from tests.cluster.fleets import want, with_operator

NODES = ("n1", "n2", "n3", "n4")
VERSIONS = ("580.82.07", "580.95.05", "580.105.08", "580.126.20", "595.91.07")
# The Operator evicts only pods that have a controller. The garbage collector cannot look this one
# up, and so leaves its pods alone.
CONTROLLER = {
    "apiVersion": "example.com/v1",
    "kind": "Training",
    "name": "training",
    "uid": "training",
    "controller": True,
}
SEEDS = os.environ.get("PROVISIONER_POOL_SEEDS")
seeded = pytest.mark.parametrize("seed", range(int(SEEDS or 1)))


@seeded
@pytest.mark.helm(4)
def test_under_the_device_plugin(bed, stack, seed):
    move_between_pools(bed, stack, seed, "v26.7.0", "device-plugin")


@seeded
@pytest.mark.helm(3)
def test_under_the_device_plugin_before_nodes_had_owners(bed, stack, seed):
    move_between_pools(bed, stack, seed, "v25.10.1", "device-plugin")


@seeded
@pytest.mark.helm(4)
def test_under_dra(bed, stack, seed):
    move_between_pools(bed, stack, seed, "v26.7.0", "dra")


def move_between_pools(make_bed, stack, seed, version, allocation):
    chance = random.Random(f"{seed} {version} {allocation}")
    budget = 2 if seed % 3 == 2 else 1
    present = dict.fromkeys(NODES, chance.choice(VERSIONS))
    bed = with_operator(
        make_bed, stack, present.values(), version, allocation=allocation, timeout="3m"
    )
    bed.inventory["rollout"] = {"max_unavailable": budget}
    bed.apply()
    watch = stack.enter_context(DriverWatch(bed.api, NODES, budget).watching())
    assert watch.versions() == present

    for wanted in route(chance, present):
        changing = [node for node in NODES if wanted[node] != present[node]]
        busy = {chance.choice(changing), chance.choice(NODES)}
        print(f"to {wanted}, with GPU pods on {sorted(busy)}")
        move(bed, watch, wanted, busy)
        present = wanted


def route(chance, versions):
    """To two and three pools in either order, and back to one."""
    for count in chance.sample((2, 3), k=2):
        versions = regrouped(chance, versions, count)
        yield versions
    if SEEDS:
        yield renewed(chance, versions)
        yield dict.fromkeys(NODES, chance.choice(VERSIONS))
    else:
        yield dict.fromkeys(NODES, statistics.mode(versions.values()))


def regrouped(chance, versions, count):
    while len(set(versions.values())) != count:
        versions = versions | {chance.choice(NODES): chance.choice(VERSIONS)}
    return versions


def renewed(chance, versions):
    """The pools keep their nodes. One may get the version that another has had."""
    while True:
        successors = dict(zip(VERSIONS, chance.sample(VERSIONS, k=len(VERSIONS)), strict=True))
        if all(successors[version] != version for version in versions.values()):
            return {node: successors[version] for node, version in versions.items()}


def move(bed, watch, wanted, busy):
    gpu = {"claim": True} if bed.cluster["allocation"] == "dra" else {"gpus": 1}
    jobs = [
        bed.api.add_pod(f"job-{node}", node, ownerReferences=[CONTROLLER], **gpu) for node in busy
    ]
    want(bed, *wanted.values())

    watch.losses.clear()
    apply(bed, watch, "safe", exits={4})
    assert (watch.losses, watch.busy_nodes()) == ([], busy), "taken without --allow restart"

    # Busy nodes wait, unless the Operator upgrades them and evicts their pods first.
    code = apply(bed, watch, "restart", exits={0, 4})
    for job in jobs:
        bed.api.call("DELETE", job)
    if code:
        apply(bed, watch, "restart", exits={0})
    assert watch.versions() == wanted
    nodes = bed.api.get("/api/v1/nodes")["items"]
    assert not [node["metadata"]["name"] for node in nodes if node["spec"].get("unschedulable")]

    watch.losses.clear()
    assert bed.apply().changes == []
    watch.catch_up()
    assert watch.losses == []


def apply(bed, watch, allow, exits):
    """The exit code. Harm to the cluster is reported before a wrong code is."""
    done = bed.attempt("apply", "--yes", "--allow", allow)
    watch.catch_up()
    assert watch.violations == [], f"with --allow {allow}"
    assert done.returncode in exits, f"with --allow {allow}\n{done.stdout}\n{done.stderr}"
    return done.returncode
