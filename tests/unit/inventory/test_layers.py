"""Inventories of several files."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from provisioner.cli import main
from provisioner.cli.options import Options
from provisioner.cluster.merge import merged
from provisioner.inventory.errors import InventoryError
from provisioner.inventory.load import load

BASE = """\
defaults:
  driver: {version: "580"}
nodes:
  gpu[1:4]:
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text if isinstance(text, str) else json.dumps(text))
    return [Path(name) for name in files]


def run(*argv):
    return CliRunner().invoke(main, argv)


def problems(*paths):
    with pytest.raises(InventoryError) as refusal:
        load(*map(Path, paths))
    return refusal.value.problems


def some_of(**choices):
    return st.fixed_dictionaries({}, optional=choices)


_SETTINGS = {
    "pin": st.booleans(),
    "ssh": some_of(user=st.sampled_from(["ana", "bo", None]), port=st.sampled_from([22, 2200])),
    "labels": st.dictionaries(st.sampled_from("xy"), st.sampled_from(["1", "2", None])),
    "packages": st.lists(st.sampled_from(["nvtop", "htop"]), unique=True),
}
_ROLLOUT = {"drain": some_of(force=st.booleans(), timeout=st.sampled_from(["1m", "2m"]))}
_GROUP = some_of(**_SETTINGS, rollout=some_of(**_ROLLOUT))
_NODE = some_of(**_SETTINGS, group=st.lists(st.sampled_from("gh"), unique=True))
FILES = st.lists(
    some_of(
        defaults=some_of(**_SETTINGS),
        groups=st.dictionaries(st.sampled_from("gh"), _GROUP),
        nodes=st.dictionaries(st.sampled_from(["n[1:2]", "n1", "n3"]), _NODE),
        rollout=some_of(**_ROLLOUT, max_unavailable=st.integers(1, 3)),
    ),
    min_size=1,
    max_size=3,
)
FIRST = {"defaults": {"driver": {"version": "580"}}, "groups": {"g": {}, "h": {}}}
FIRST["nodes"] = {"n[1:2]": {}}
quickly = settings(
    max_examples=30,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


def meaning(*documents):
    inventory = load(*write({f"{index}.json": each for index, each in enumerate(documents)}))
    return {
        name: (node.model_dump(), node.intent, inventory.rollout_of(node).model_dump())
        for name, node in inventory.nodes.items()
    }


@quickly
@given(FILES)
def test_files_mean_what_one_file_means_that_has_their_keys_merged(files):
    whole = FIRST
    for each in files:
        whole = merged(whole, each)
    assert meaning(FIRST, *files) == meaning(whole)


@quickly
@given(FILES)
def test_repeating_the_files_or_adding_an_empty_one_changes_nothing(files):
    assert meaning(FIRST, *files, "# nothing\n", *files) == meaning(FIRST, *files)


@quickly
@given(FILES, st.data())
def test_an_error_names_the_file_that_has_it_whatever_lies_over_it(files, data):
    index = data.draw(st.integers(0, len(files) - 1))
    files[index] = merged(files[index], {"defaults": {"pin": "perhaps"}})
    texts = {f"{n}.json": json.dumps(each, indent=1) for n, each in enumerate(files)}
    [problem] = problems(*write({"first.json": FIRST, **texts}))
    assert (problem.file, problem.path) == (f"{index}.json", "defaults.pin")
    assert "perhaps" in texts[problem.file].splitlines()[problem.line - 1]


def test_a_later_range_wins_over_an_earlier_one_but_not_over_a_name():
    later = "nodes: [{name: 'gpu[3:5]', gpus: {count: 2}}]"
    first = BASE + "    gpus: {count: 1}\n  gpu4: {gpus: {count: 3}}"
    nodes = load(*write({"a.yaml": first, "b.yaml": later})).nodes
    assert [node.gpus.count for node in nodes.values()] == [1, 1, 2, 3, 2]


def test_a_path_starts_at_the_file_that_has_it(tmp_path):
    def paths(ssh, hook, top):
        return f"defaults: {{ssh: {ssh}}}\nrollout: {{hooks: {{{hook}: [./run]}}}}\n{top}"

    first = paths("{key_file: id}", "before", "cluster: {kubeconfig: config}")
    second = paths("{become_password: {command: [./pw]}}", "after", "cluster: {context: c}")
    inventory = load(*write({"base.yaml": BASE, "a/x.yaml": first, "b/x.yaml": second}))
    ssh, hooks = inventory.nodes["gpu1"].ssh, inventory.rollout.hooks
    a, b = str(tmp_path / "a"), str(tmp_path / "b")
    assert (ssh.key_file, inventory.cluster.kubeconfig) == (f"{a}/id", f"{a}/config")
    assert (hooks.before.folder, hooks.after.folder, ssh.become_password.folder) == (a, b, b)


def test_helms_values_merge_and_their_warnings_name_their_file():
    first = "cluster: {operator: {version: v25.10.1, values: {gfd: {a: 1, b: [1]}, odd: 1}}}"
    second = "cluster: {operator: {values: {gfd: {b: [2]}}}}"
    paths = write({"d/a.yaml": BASE + first, "d/b.yaml": second})
    assert load(*paths).cluster.operator.values["gfd"] == {"a": 1, "b": [2]}
    warnings = json.loads(run("validate", "-i", "d", "--json").stdout)["warnings"]
    [odd] = [each for each in warnings if each["path"].endswith("odd")]
    assert (odd["file"], odd["line"]) == ("d/a.yaml", 5)
    assert "d/a.yaml:5: cluster.operator.values.odd: warning" in run("validate", "-i", "d").stderr


def test_a_folder_is_its_visible_yaml_and_json_files_by_name():
    ignored = ["README.md", ".#a.yaml", "a.yaml~", "a.yaml.bak", "roles/x.yml", "d.yml/x.yml"]
    write({f"d/{name}": "{not an inventory" for name in ignored})
    write({"d/b.JSON": {"defaults": {"pin": False}}, "d/a.yaml": BASE, "d/c.yml": "# later"})
    assert run("validate", "-i", "d").stdout == "d/a.yaml + d/b.JSON is valid: 4 nodes\n"
    assert "# defaults, d/b.JSON:1\n" in run("validate", "-i", "d", "--show", "gpu1").stdout


@pytest.mark.parametrize("text", ['{"version": 1, "digest": "0", "nodes": {"a": {}}}', "- a"])
def test_a_file_of_another_kind_in_a_folder_is_named(text):
    write({"d/a.yaml": BASE, "d/plan.json": text})
    [problem] = problems("d")
    assert (problem.file, "move any other kind out" in problem.message) == ("d/plan.json", True)


def test_nothing_that_was_meant_to_be_read_is_skipped():
    write({"a.yaml": BASE, "empty/README.md": "", "d/a.yaml": BASE})
    Path("d/b.yaml").symlink_to("gone")
    assert [each.file for each in problems("a.yaml", "empty")] == ["empty"]
    assert [each.file for each in problems("d", "missing.yaml")] == ["d/b.yaml", "missing.yaml"]


def test_an_empty_name_is_not_the_current_folder():
    write({"staging.yaml": BASE, "prod.yaml": BASE})
    result = run("validate", "-i", "")
    assert (result.exit_code, "it is empty" in result.stderr) == (2, True)


def test_an_empty_file_is_warned_of():
    write({"a.yaml": BASE, "export.json": ""})
    result = run("validate", "-i", "a.yaml", "-i", "export.json")
    assert result.exit_code == 0
    assert result.stderr.startswith("export.json:1: warning: has no settings")


def test_a_group_that_misspells_an_earlier_files_is_warned_of():
    base = BASE + "groups: {hgx: , dgx: }"
    [warning] = load(*write({"a.yaml": base, "b.yaml": "groups:\n hgx:\n hgz:\n spare:"})).warnings
    assert (warning.file, warning.line, warning.path) == ("b.yaml", 3, "groups.hgz")
    assert warning.message.endswith("did you mean hgx?")


def test_the_errors_of_all_files_are_reported_together():
    write({"a.yaml": BASE + "version: 2", "b.yaml": "\nnodes: {gpu1: {group: g}}"})
    errors = json.loads(run("check", "-i", "a.yaml", "-i", "b.yaml", "--json").stdout)["errors"]
    assert [(each["file"], each["line"]) for each in errors] == [("a.yaml", 5), ("b.yaml", 2)]


def test_the_digest_follows_the_content_and_the_order_but_not_the_place():
    a, b, empty = write({"a.yaml": BASE, "b.yaml": "defaults: {pin: no}", "empty.yaml": ""})
    write({"d/1.yml": BASE, "d/2.json": '{"defaults": {"pin": "no"}}'})
    assert load(a, b).digest == load(Path("d")).digest == load(b, a, empty, b).digest
    assert len({load(a).digest, load(a, b).digest, load(b, a).digest}) == 3


def test_printed_commands_titles_and_labels_have_every_file():
    one = Options((Path("a.yaml"),), None, False)
    two = Options((Path("a.yaml"), Path("my site/")), None, False)
    assert two.inventory_flags == "-i a.yaml -i 'my site'"
    assert two.inventory_name == "a.yaml + my site"
    assert two.label.startswith("a-my-site-")
    assert one.label[-8:] != two.label[-8:]


@pytest.mark.parametrize("command", [["init"], ["import", "hosts"]])
def test_a_command_that_writes_an_inventory_takes_only_one(command):
    result = run(*command, "-i", "a.yaml", "-i", "b.yaml")
    assert (result.exit_code, "writes one file" in result.stderr) == (2, True)
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("flags", ["-i d", "-i d/a.yaml -i d/b.yaml -i d/c.yaml"])
def test_a_missing_chart_version_is_blamed_on_the_file_that_has_the_cluster(flags):
    write({"d/a.yaml": BASE, "d/b.yaml": "cluster: {context: lab}\n", "d/c.yaml": "version: 1\n"})
    result = run("cluster", "render", "-o", "out", "--json", *flags.split())
    (error,) = json.loads(result.stdout)["errors"]
    assert (error["file"], error["path"]) == ("d/b.yaml", "cluster.operator.version")


def test_what_only_render_lacks_is_blamed_on_the_file_that_has_the_cluster():
    defaults = {"driver": {"owner": "operator", "version": "595.91.07"}, "os": "rocky-9"}
    groups = {"rhel": {"os": "rhel-9.8"}}
    nodes = {"a": {}, "b": {"group": "rhel"}}
    write(
        {
            "d/a.json": {"defaults": defaults, "groups": groups, "nodes": nodes},
            "d/b.yaml": "cluster: {platform: mke, operator: {version: v25.10.1}}\n",
            "d/c.yaml": "version: 1\n",
        }
    )
    result = run("cluster", "render", "-o", "out", "--json", "-i", "d")
    (error,) = json.loads(result.stdout)["errors"]
    assert (error["file"], error["path"]) == ("d/b.yaml", "os")
