"""The cordon annotation and the ConfigMap that an earlier release left in a cluster."""

import json

from tests.compatibility.comparing import operations
from tests.compatibility.releases import RECORDED_FOLDER, every_release, read, recorded

NODE = "/api/v1/nodes/gpu01"
RECORD = "/api/v1/namespaces/gpu-operator/configmaps/provisioner-applied"


def lay_out(path, folder):
    """Writes the case's inventory, and returns what its cluster answered."""
    text = path.with_suffix(".yaml").read_text().replace(RECORDED_FOLDER, str(folder))
    (folder / "inventory.yaml").write_text(text)
    answers = path.with_name("answers.json").read_text()
    return json.loads(answers.replace(RECORDED_FOLDER, str(folder)))


@recorded("cluster/*.yaml")
def test_cluster_commands_give_the_same_json(path, cluster, replay, tmp_path):
    answers = lay_out(path, tmp_path)
    store = cluster(answers)
    for command in read(path.with_suffix(".json")):
        assert operations(replay(command)["json"]) == operations(command["json"])
    assert read(store)["objects"][RECORD] == answers["objects"][RECORD]


@every_release
def test_it_is_the_record_that_has_withdrawn_settings_taken_out(release, cluster, run, tmp_path):
    path = release / "cluster/settings-withdrawn.json"
    answers = lay_out(path, tmp_path)
    del answers["objects"][RECORD]
    cluster(answers)
    assert operations(read(path)[0]["json"]) != []
    assert operations(run("cluster", "plan", "--json")["json"]) == []


@every_release
def test_an_upgrade_that_was_cut_off_is_finished_and_its_cordon_lifted(
    release, node, cluster, run, tmp_path
):
    standin, item = node(release / "nodes/ubuntu-locked"), read(release / "cordoned-node.json")
    assert item["spec"]["unschedulable"]
    store = cluster({"objects": {NODE: item, "/api/v1/nodes": {"items": [item]}}})
    assert run("apply", "--yes", "--json", "--break-lock")["exit"] == 0
    after = read(store)["objects"][NODE]
    assert (after["spec"].get("unschedulable"), after["metadata"]["annotations"]) == (None, {})
    assert (tmp_path / "hook-ran").exists()
    assert not read(standin.folder / "journal.json")["turn"]
