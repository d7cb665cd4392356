"""The file of `plan -o`, and what `apply --plan` refuses before it contacts a node."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from provisioner.engine.runner import AnsibleEngine
from provisioner.plan import saved_plan
from tests.unit.cli.test_controller_troubles import NODES, run  # noqa: F401

FACTS = Path(__file__).parents[2] / "compatibility/d3f59af/nodes/ubuntu-branch-upgrade-due"


@pytest.fixture
def command(run):  # noqa: F811
    return run


@pytest.fixture
def saved(command, tmp_path):
    path = tmp_path / "saved plan.json"
    result = command("plan", "-o", str(path))
    assert result.exit_code == 1
    assert f"--plan '{path}' --allow safe" in result.stderr
    assert "permits no change on a.invalid, b.invalid" in result.stderr.replace(",b", ", b")
    return path


@pytest.fixture
def refusal(command, saved, monkeypatch):
    def refused(*argv, **settings):
        monkeypatch.setattr(AnsibleEngine, "call", lambda *_: pytest.fail("a node was contacted"))
        result = command("apply", "--plan", str(saved), *argv, **settings)
        assert result.exit_code == 2
        return result.stderr

    return refused


def test_like_nodes_share_one_entry_with_versions_removals_findings_and_disruption(
    command, tmp_path
):
    for name in NODES:
        shutil.copy(FACTS / "gpu01.json", tmp_path / f"{name}.json")
    shutil.copy(FACTS.parent / "vendor.asc", tmp_path)
    defaults = yaml.safe_load((FACTS / "inventory.yaml").read_text())["defaults"]
    del defaults["ssh"]
    path = tmp_path / "plan.json"
    result = command("plan", "--json", "--facts", str(tmp_path), "-o", str(path), defaults=defaults)
    assert (result.exit_code, json.loads(result.stdout)["version"]) == (3, 1)
    document = json.loads(path.read_text())
    [alike] = document["nodes"]
    work = alike["work"]
    assert (document["version"], alike["names"]) == (1, list(NODES))
    assert work["driver"] == {"old": "580.178.04", "new": "595.91.07"}
    assert (work["disruption"], work["findings"]["driver.version"]) == ("reboot", [])
    assert "nvidia-utils-580-server" in work["removals"]
    assert work["packages"]["nvidia-utils-595-server"].startswith("595.91.07")


def test_a_plan_that_retries_says_to_apply_it_so(command, tmp_path):
    result = command("plan", "--retry", "-o", str(tmp_path / "plan.json"))
    assert "plan.json --retry --allow safe" in result.stderr
    result = command("plan", "--retry", "--facts", str(tmp_path))
    assert (result.exit_code, "--retry: cannot go with --facts" in result.stderr) == (2, True)


def test_it_needs_no_terminal_and_works_only_on_the_plans_nodes(command, tmp_path):
    path = str(tmp_path / "plan.json")
    command("plan", "--limit", "b.invalid", "-o", path)
    assert list(json.loads(command("apply", "--json", "--plan", path).stdout)["nodes"]) == [
        "b.invalid"
    ]
    result = command("apply", "--plan", path, "--limit", "*")
    assert result.exit_code == 2
    assert "--limit: the plan does not have a.invalid" in result.stderr


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"nodes": {"a.invalid": {}}}, "it no longer has b.invalid"),
        ({"nodes": NODES | {"b.invalid": {"pin": False}}}, "b.invalid would get other settings"),
        ({"nodes": NODES | {"c.invalid": {}}}, "its digest was"),
        ({"rollout": {"max_unavailable": 2}}, "its digest was"),
    ],
)
def test_a_changed_inventory_is_refused(refusal, settings, cause):
    assert f"the inventory has changed since the plan was made: {cause}" in refusal(**settings)


def test_a_changed_role_is_a_changed_inventory(command, tmp_path):
    tasks = tmp_path / "mend/tasks/main.yml"
    tasks.parent.mkdir(parents=True)
    tasks.write_text("[]")
    checks = {"scratch": {"command": ["true"], "role": "./mend", "disruption": "safe"}}
    defaults, path = {"driver": {"version": "580"}, "checks": checks}, str(tmp_path / "plan.json")
    command("plan", "-o", path, defaults=defaults)
    assert command("apply", "--plan", path, defaults=defaults).exit_code == 1
    tasks.write_text("[{ansible.builtin.reboot: {}}]")
    assert "keys or roles" in command("apply", "--plan", path, defaults=defaults).stderr


def test_an_update_that_was_not_planned_is_refused(refusal):
    assert "the plan decides that, and was made without it" in refusal("--update", "kernel")


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda text: text[:200], "or is damaged"),
        (lambda text: "", "is not a saved plan"),
        (lambda text: "[" * 100_000, "is not a saved plan"),
        (lambda text: '{"version": 1, "nodes": {}}', "`plan -o FILE` writes one"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "upgrade provisioner"),
        (lambda text: text.replace('"removals": []', '"removals": 1'), "nodes.0.work.removals"),
    ],
)
def test_a_file_that_is_no_whole_plan_is_refused(refusal, saved, edit, cause):
    saved.write_text(edit(saved.read_text()))
    assert cause in refusal()


def test_a_file_beyond_the_limit_is_refused(refusal, monkeypatch):
    monkeypatch.setattr(saved_plan, "MAX_BYTES", 100)
    assert "is larger than" in refusal()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plan_that_another_program_has_saved_again_is_the_same_plan(saved, encoding):
    before = saved_plan.load(saved)
    text = json.dumps(json.loads(saved.read_text()), indent="\t", sort_keys=True)
    saved.write_text(text, encoding, newline="\r\n")
    assert saved_plan.load(saved).id == before.id


def test_only_an_earlier_plan_is_overwritten(command, saved, tmp_path):
    assert command("plan", "-o", str(saved)).exit_code == 1
    result = command("plan", "-o", str(tmp_path / "inventory.yaml"))
    assert (result.exit_code, "is not overwritten" in result.stderr) == (2, True)
    assert "there is no folder" in command("plan", "-o", str(tmp_path / "no/plan.json")).stderr


def test_a_plan_is_kept_out_of_a_folder_that_is_the_inventory(command, tmp_path):
    result = command("plan", "-i", str(tmp_path), "-o", str(tmp_path / "plan.json"))
    assert (result.exit_code, "inventory's folder" in result.stderr) == (2, True)


def test_a_plan_holds_no_secret(command, tmp_path, monkeypatch):
    monkeypatch.setenv("SUDO_PASSWORD", "hunter2")
    defaults = {"driver": {"version": "580"}, "ssh": {"become_password": {"env": "SUDO_PASSWORD"}}}
    path = tmp_path / "plan.json"
    command("plan", "-o", str(path), defaults=defaults)
    first = json.loads(path.read_text())
    monkeypatch.setenv("SUDO_PASSWORD", "another")
    command("plan", "-o", str(path), defaults=defaults)
    assert json.loads(path.read_text()) | {"made": ""} == first | {"made": ""}
