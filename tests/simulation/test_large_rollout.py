"""What a rollout asks of the API server and the nodes, per node, does not grow with the fleet."""

from tests.simulation.large_rollout import upgrade


def test_a_fleet_twice_as_large_uses_all_its_slots_and_costs_as_much_for_each_node(tmp_path):
    costs = {}
    for size in (200, 400):
        (tmp_path / str(size)).mkdir()
        costs[size] = upgrade(size, tmp_path / str(size))
        assert costs[size]["most out"] == size // 10
    for name in ("API requests", "API objects", "probes", "roll calls"):
        assert costs[400][name] / 400 <= 1.2 * costs[200][name] / 200, name
