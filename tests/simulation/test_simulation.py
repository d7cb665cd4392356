"""The guarantees of docs/safety.md hold for 500 seeds, and the observer would notice if not."""

import ast
from collections import Counter
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path

import pytest

from provisioner.components.health import assess as health
from provisioner.components.health import ladder
from provisioner.drift import fitness
from provisioner.drift.quarantine import QuarantineKeeper
from provisioner.model.finding import Disruption
from provisioner.rollout.nodes import apply, gate
from provisioner.rollout.nodes.permission import NodePermission
from provisioner.rollout.nodes.subject import NodeSubject
from provisioner.rollout.schedulers import kubernetes_cordon
from provisioner.rollout.schedulers.kubernetes_quarantine import KubernetesQuarantines
from provisioner.rollout.turns.fleet import Cause, Fleet
from provisioner.rollout.turns.taken_down import TakenDown
from tests.simulation import controller, faults, machines, observer, shape, shape_observer, world
from tests.simulation.__main__ import simulate_all

SEEDS = 500
PLAIN_SEEDS = [seed for seed in range(2 * SEEDS) if not world.has_shape(seed)]


def test_no_seed_breaks_a_guarantee():
    reports, counts = simulate_all(SEEDS)
    assert not reports, reports[0]
    every_fault = [*faults.FAULTS, *faults.OF_GPUS, *faults.OF_SLURM, faults.sicken_the_canary]
    assert not [fault.__name__ for fault in every_fault if counts[fault.__name__] < 10]
    assert all(counts[event] >= 100 for event in ("reset_gpus", "quarantine", "return", "evict"))
    assert all(counts[event] >= 100 for event in ("job", "slurm drain", "slurm resume"))
    assert all(counts[f"fleets with {feature}"] >= 50 for feature in shape.FEATURES)
    assert counts["fleets of 1000 nodes"] and counts["reboot"] > SEEDS


def test_a_seed_always_tells_the_same_story(monkeypatch):
    put_back_f1(monkeypatch)
    with world.simulating():
        seed = next(seed for seed in range(1, SEEDS) if world.simulate(seed))
        assert world.simulate(seed) == world.simulate(seed)


def test_upgrading_a_thousand_nodes_takes_a_roll_call_for_every_eight(tmp_path):
    counts = Counter()
    with world.simulating():
        fleet = world.World(0, tmp_path, counts)
        fleet.upgrade_every_node(budget=32)
    assert counts["reboot"] == 1000
    assert counts["roll call of the fleet"] <= 1000 / 8 + 5


@pytest.mark.parametrize("module", [observer, shape_observer, shape])
def test_the_observer_shares_no_code_with_the_loop(module):
    tree = ast.parse(Path(module.__file__).read_text())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    imported = {ast.unparse(node).split()[1] for node in imports}
    assert imported <= {"math", "dataclasses", "tests.simulation.observer"}


def _keep_from_the_first_look(patch, is_stale):
    """A run never learns of more absences of this sort than it saw at first."""
    look = Fleet.look

    def stale_look(fleet, *arguments):
        look(fleet, *arguments)
        first = vars(fleet).setdefault("first", set(fleet.absences))
        found = fleet.absences.items()
        fleet.absences = {name: x for name, x in found if name in first or not is_stale(x.cause)}

    patch.setattr(Fleet, "look", stale_look)


def put_back_f1(patch):
    _keep_from_the_first_look(patch, lambda cause: cause is Cause.HELD)


def put_back_f2(patch):
    _keep_from_the_first_look(patch, lambda cause: cause is Cause.SILENT)


def put_back_f12(patch):
    patch.setattr(NodePermission, "only_if_idle", lambda permission, changes: [])


def put_back_f16(patch):
    def one_level_for_all(permission, options, statuses):
        highest = max(status.plan.forecast or Disruption.SAFE for status in statuses)
        return replace(permission, level=highest)

    patch.setattr(controller, "if_confirmed", one_level_for_all)


def put_back_f17(patch):
    patch.setattr(apply, "_look_again", lambda run, statuses, worked_on: None)


def put_back_f23(patch):
    patch.setattr(TakenDown, "about", lambda taken_down, name: None)


def lift_any_cordon(patch):
    patch.setattr(kubernetes_cordon, "_was_cordoned_by_another", lambda item: False)


def hand_any_node_back(patch):
    patch.setattr(NodeSubject, "unfitness", None)


@pytest.mark.parametrize(
    ("put_back", "words", "seed"),
    [
        (put_back_f1, "exceeds the budget", 18),
        (put_back_f2, "exceeds the budget", 114),
        (put_back_f12, "under a job", 204),
        (put_back_f16, "permission", 30),
        (put_back_f17, "exits 0", 186),
        (put_back_f23, "exceeds the budget", 18),
        (lift_any_cordon, "someone else's cordon", 561),
        (hand_any_node_back, "its GPUs do not answer", 123),
    ],
)
def test_a_fault_that_is_put_back_is_found(monkeypatch, put_back, words, seed):
    put_back(monkeypatch)
    assert is_found(words, filterfalse(world.do_gpus_fail, PLAIN_SEEDS), seed)


def is_found(words, seeds, likely_seed, focus=None):
    """`likely_seed` saves the search, until a change of the loop gives that seed another story."""
    small_fleets = (seed for seed in seeds if seed % 100)
    with world.simulating():
        for seed in (likely_seed, *small_fleets):
            if words in (world.simulate(seed, focus=focus) or "").partition("\n")[0]:
                print(f"Seed {seed} has found it.")
                return True
    return False


def _plan_anew(patch):
    """The plans that are kept must be neither the real code's, nor left for other tests."""
    patch.setattr(machines, "_plans", {})


def reset_under_a_job(patch):
    only_if_idle = NodePermission.only_if_idle

    def all_but_resets(permission, changes):
        return [step for step in only_if_idle(permission, changes) if step != "reset_gpus"]

    patch.setattr(NodePermission, "only_if_idle", all_but_resets)
    patch.setattr(NodePermission, "busy_gpus", lambda permission, users, advice: None)


def call_a_reset_safe(patch):
    finding = health._finding

    def harmless(*arguments):
        found = finding(*arguments)
        is_reset = found.disruption == Disruption.RESTART
        return replace(found, disruption=Disruption.SAFE) if is_reset else found

    _plan_anew(patch)
    patch.setattr(health, "_finding", harmless)


def forget_what_was_tried(patch):
    _plan_anew(patch)
    patch.setattr(ladder, "repairs_of", lambda fault, health: [])


def open_the_gate(patch):
    patch.setattr(gate, "faults", lambda status, record, is_awaited: [])


def count_no_reservations(patch):
    patch.setattr(QuarantineKeeper, "_places_taken", QuarantineKeeper._quarantined)


def return_any_node(patch):
    patch.setattr(fitness, "why_not_well", lambda status: None if status.facts else "unknown")


def let_a_turn_end_a_quarantine(patch):
    def is_ours(item):
        return kubernetes_cordon.is_cordoned(item) and kubernetes_cordon.managers(item) == {
            "provisioner"
        }

    patch.setattr(kubernetes_cordon, "is_ours", is_ours)


def drain_for_a_quarantine(patch):
    begin = KubernetesQuarantines.begin

    def begin_and_evict(quarantines, node, *arguments):
        begin(quarantines, node, *arguments)
        quarantines.tools.post("eviction", {"metadata": {"name": node.name}, "deleteOptions": {}})

    patch.setattr(KubernetesQuarantines, "begin", begin_and_evict)


def leave_quarantines_out_of_the_budget(patch):
    outages = Fleet.outages

    def without_quarantines(fleet):
        found = outages(fleet)
        return replace(found, external=found.external - fleet.quarantined)

    patch.setattr(Fleet, "outages", without_quarantines)


@pytest.mark.parametrize(
    ("mutate", "words", "seed"),
    [
        (reset_under_a_job, "under a job: reset_gpus", 208),
        (call_a_reset_safe, "permission", 124),
        (forget_what_was_tried, "repeats a repair", 4),
        (open_the_gate, "with a new fault", 7),
        (count_no_reservations, "beyond the limit", 55),
        (return_any_node, "ends the quarantine", 25),
        (let_a_turn_end_a_quarantine, "ends the quarantine", 25),
        (drain_for_a_quarantine, "outside a turn", 25),
        (leave_quarantines_out_of_the_budget, "exceeds the budget", 25),
    ],
)
def test_a_fault_in_repairs_or_in_the_quarantine_is_found(monkeypatch, mutate, words, seed):
    mutate(monkeypatch)
    assert is_found(words, filter(world.do_gpus_fail, PLAIN_SEEDS), seed)
