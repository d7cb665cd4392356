import pytest

from provisioner.inventory.errors import InventoryError
from provisioner.inventory.load import load
from provisioner.rollout.schedulers.slurm import clusters


@pytest.fixture
def loaded(tmp_path):
    def inventory(nodes, rest=""):
        path = tmp_path / "inventory.yaml"
        path.write_text(
            f'defaults:\n  driver: {{version: "580"}}\n  slurm:\nnodes: {nodes}\n{rest}'
        )
        return load(path)

    return inventory


def test_a_bare_heading_turns_slurm_on_and_false_turns_it_off(loaded):
    nodes = "{a: {}, b: {slurm: false}, c: {group: plain}, d: {group: plain, slurm: true}}"
    inventory = loaded(nodes, "groups: {plain: {slurm: false}}")
    assert [node.name for node in inventory.nodes.values() if node.slurm] == ["a", "d"]
    assert len({node.intent for node in inventory.nodes.values()}) == 1


def test_nodes_are_grouped_into_clusters(loaded):
    nodes = "{a: {}, b: {}, a.lab: {slurm: {cluster: lab}}, c: {slurm: {via: admin@login}}}"
    names = [[node.name for node in members] for members in clusters(loaded(nodes))]
    assert names == [["a", "b"], ["a.lab"], ["c"]]


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ("{a.x: {}, a.y: {}}", "a.x and a.y are both a in Slurm"),
        ("{'gpu[1:2]': {slurm: {node_name: n}}}", "gpu1 and gpu2 are both n in Slurm"),
        ("{a: {slurm: {node_name: 'gpu[1-4]'}}}", "the name of one node"),
        ("{a: {slurm: {node_name: 'a,b'}}}", "the name of one node"),
        ("{a: {slurm: {node_name: all}}}", "means every node"),
        ("{a: {slurm: {via: -F@login}}}", "node, local or USER@HOST"),
        ("{a: {slurm: {bin_folder: bin}}}", "an absolute path"),
        ("{a: {slurm: {nodename: b}}}", "node_name"),
        ("{a: {slurm: local}}", "must be true, false, or settings"),
    ],
)
def test_a_wrong_setting_is_named(loaded, nodes, words):
    with pytest.raises(InventoryError) as caught:
        loaded(nodes)
    (problem,) = caught.value.problems
    assert words in problem.message and "slurm" in problem.path


def test_slurm_is_scheduler_enough_for_a_quarantine(loaded):
    assert loaded("{a: {}}", "drift: {quarantine: true}").drift.quarantine


def test_a_slurm_node_serves_the_cluster_only_if_it_says_so(loaded):
    nodes = "{a: {}, b: {kubernetes: {exclude: false}}, c: {slurm: false}}"
    inventory = loaded(nodes, "cluster: {kubeconfig: /dev/null}")
    assert [node.name for node in inventory.serving] == ["b", "c"]
