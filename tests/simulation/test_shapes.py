"""The observer would notice a broken guarantee of Slurm, racks, units, groups or soak."""

from itertools import filterfalse

import pytest

from provisioner.inventory import topology
from provisioner.inventory.model import Inventory
from provisioner.rollout.schedulers import slurm_drains
from provisioner.rollout.schedulers.slurm_handover import SlurmHandover
from provisioner.rollout.turns.canaries import Canaries
from provisioner.rollout.turns.member import Member
from provisioner.rollout.turns.soak import Soaks
from provisioner.rollout.turns.team import Step, Team
from provisioner.rollout.turns.turn import Turn
from tests.simulation import faults, world
from tests.simulation.test_simulation import SEEDS, is_found
from tests.simulation.world import Focus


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
    patch.setattr(Member, "may_return", lambda member, step: True)


def wait_for_a_member_that_has_left(patch):
    patch.setattr(Team, "leave", lambda team, name, is_back: None)


def skip_the_soak(patch):
    patch.setattr(Canaries, "is_back", lambda canaries, kind: canaries.proved.add(kind))


def overlook_a_sick_canary(patch):
    patch.setattr(Soaks, "_fault", lambda soaks, soak: None)


def forget_an_earlier_runs_soak(patch):
    patch.setattr(Soaks, "take_over", lambda soaks, due, others, units: None)


SLURM, UNITS = Focus(("slurm",)), Focus(("slurm", "units"))


@pytest.mark.parametrize(
    ("mutate", "focus", "words", "seed"),
    [
        (wait_for_no_job, SLURM, "under a job of Slurm's", 9),
        (trust_an_old_drain, Focus(("slurm", "units"), (faults.resume_a_node,)), "Slurm", 23),
        (
            take_any_drain_for_ours,
            Focus(("slurm",), (faults.drain_as_an_administrator,)),
            "else's",
            9,
        ),
        (
            resume_without_slurmd,
            Focus(("slurm",), (faults.delay_slurmd_after_the_next_boot,)),
            "before slurmd has registered",
            11,
        ),
        (never_resume, SLURM, "exits 0", 3),
        (ignore_racks, Focus(("spread",)), "too many of the rack", 2),
        (ignore_the_budgets_of_groups, Focus(("groups",)), "too many of the group", 11),
        (give_groups_the_fleets_window, Focus(("groups",)), "outside its window", 2),
        (change_before_the_unit_is_drained, UNITS, "of its unit serves", 12),
        (
            return_without_the_unit,
            Focus(("slurm", "units"), (faults.lose_the_mirror,)),
            "half changed",
            3,
        ),
        (
            wait_for_a_member_that_has_left,
            Focus(("units",), (faults.lose_the_node,)),
            "never ends",
            5,
        ),
        (skip_the_soak, Focus(("soak",)), "its soak", 2),
        (overlook_a_sick_canary, Focus(("soak",), (faults.fail_a_gpu,)), "its soak", 23),
        (forget_an_earlier_runs_soak, Focus(("soak",), (faults.press_ctrl_c,)), "its soak", 87),
    ],
)
def test_a_fault_in_a_shaped_rollout_is_found(monkeypatch, mutate, focus, words, seed):
    mutate(monkeypatch)
    assert is_found(words, filterfalse(world.do_gpus_fail, range(SEEDS)), seed, focus)
