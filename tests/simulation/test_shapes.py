"""The observer would notice if the loop broke a guarantee of Slurm, racks, units, groups or soak."""

import random

import pytest

from provisioner.inventory import topology
from provisioner.inventory.model import Inventory
from provisioner.rollout.schedulers import slurm_drains
from provisioner.rollout.schedulers.slurm_handover import SlurmHandover
from provisioner.rollout.turns.canaries import Canaries
from provisioner.rollout.turns.soak import Soaks
from provisioner.rollout.turns.team import Step, Team
from provisioner.rollout.turns.turn import Turn
from provisioner.rollout.turns.units import Units
from tests.simulation import world
from tests.simulation.shape import Shape
from tests.simulation.test_simulation import SEEDS, is_found


def wait_for_no_job(patch):
    drain = SlurmHandover._drain
    patch.setattr(SlurmHandover, "_drain", lambda handover: drain(handover) and None)


def trust_an_old_drain(patch):
    patch.setattr(Turn, "_confirm_out", lambda turn: None)


def take_any_drain_for_ours(patch):
    patch.setattr(slurm_drains, "is_of_a_turn", lambda node: node.is_drained)


def resume_without_slurmd(patch):
    patch.setattr(SlurmHandover, "_fault", lambda handover, has_rebooted: None)


def never_resume(patch):
    patch.setattr(SlurmHandover, "put_back", lambda handover: False)


def ignore_racks(patch):
    patch.setattr(topology, "_spread", lambda nodes, spread: ())


def ignore_the_budgets_of_groups(patch):
    patch.setattr(topology, "_of_groups", lambda nodes, groups: ())


def give_groups_the_fleets_window(patch):
    patch.setattr(Inventory, "rollout_of", lambda inventory, node: inventory.rollout)


def change_before_the_unit_is_drained(patch):
    meet = Team.meet

    def meet_only_afterwards(team, name, step, keep_alive):
        if step > Step.READY_TO_CHANGE:
            meet(team, name, step, keep_alive)

    patch.setattr(Team, "meet", meet_only_afterwards)


def return_without_the_unit(patch):
    patch.setattr(Turn, "_may_return_with_unit", lambda turn, step: True)


def return_half_a_unit_in_the_next_run(patch):
    patch.setattr(Units, "obstacle_to_return", lambda units, subject: None)


def wait_for_a_member_that_has_left(patch):
    patch.setattr(Team, "leave", lambda team, name, is_back: None)


def skip_the_soak(patch):
    patch.setattr(Canaries, "is_back", lambda canaries, kind: canaries.proved.add(kind))


def overlook_a_sick_canary(patch):
    patch.setattr(Soaks, "_fault", lambda soaks, soak: None)


def forget_an_earlier_runs_soak(patch):
    patch.setattr(Soaks, "take_over", lambda soaks, due, others, units: None)


def seeds_with(feature):
    shaped = filter(world.has_shape, range(2 * SEEDS))
    return (seed for seed in shaped if feature in Shape.by_chance(random.Random(seed)).features)


@pytest.mark.parametrize(
    ("mutate", "feature", "words"),
    [
        (wait_for_no_job, "slurm", "under a job of Slurm's"),
        (trust_an_old_drain, "slurm", "Slurm"),
        (take_any_drain_for_ours, "slurm", "someone else's drain"),
        (resume_without_slurmd, "slurm", "before slurmd has registered"),
        (never_resume, "slurm", "exits 0"),
        (ignore_racks, "spread", "too many of the rack"),
        (ignore_the_budgets_of_groups, "groups", "too many of the group"),
        (give_groups_the_fleets_window, "groups", "outside its window"),
        (change_before_the_unit_is_drained, "units", "of its unit serves"),
        (return_without_the_unit, "units", "half changed"),
        (return_half_a_unit_in_the_next_run, "units", "half changed"),
        (wait_for_a_member_that_has_left, "units", "never ends"),
        (skip_the_soak, "soak", "its soak"),
        (overlook_a_sick_canary, "soak", "its soak"),
        (forget_an_earlier_runs_soak, "soak", "its soak"),
    ],
)
def test_a_fault_in_a_shaped_rollout_is_found(monkeypatch, mutate, feature, words):
    mutate(monkeypatch)
    assert is_found(words, seeds_with(feature))
