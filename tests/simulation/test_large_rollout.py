"""What a rollout asks of the API server and the nodes, per node, does not grow with the fleet."""

from unittest.mock import patch

from provisioner.rollout.turns.slots import Slots
from provisioner.rollout.turns.taken_down import ControllerNotes
from tests.simulation.large_rollout import upgrade


def counting(owner, method):
    return patch.object(owner, method, autospec=True, side_effect=getattr(owner, method))


def test_a_fleet_twice_as_large_uses_all_its_slots_and_costs_as_much_for_each_node(tmp_path):
    costs = {}
    for size in (200, 400):
        (tmp_path / str(size)).mkdir()
        with counting(ControllerNotes, "_load") as reads, counting(Slots, "_may_begin") as asks:
            costs[size] = upgrade(size, tmp_path / str(size))
        costs[size] |= {"notes read": reads.call_count, "teams judged": asks.call_count}
        assert costs[size]["most out"] == size // 10
    for name in (
        "API requests",
        "API objects",
        "probes",
        "roll calls",
        "notes read",
        "teams judged",
    ):
        assert costs[400][name] / 400 <= 1.2 * costs[200][name] / 200, name
