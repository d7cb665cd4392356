"""Nodes that are due different roles of the site's do not wait for each other."""

import json
import threading

import pytest

from provisioner.components.node import Node
from provisioner.components.site.fixes import RunRole
from provisioner.engine.calls import BeginPass
from provisioner.engine.protocol import Pass
from provisioner.engine.runner import AnsibleEngine


def pass_with_role(node_name, folder):
    (folder / "tasks").mkdir(parents=True, exist_ok=True)
    (folder / "tasks/main.yml").write_text("[]")
    check = {"command": ["true"], "role": str(folder), "disruption": "safe"}
    node = Node(name=f"{node_name}.invalid", checks={"a": check})
    fix = RunRole("a", node.checks["a"].role, 60, False, False, ("true",), 30, "digest")
    return node, Pass("run", BeginPass({}, 0, {}, None), [fix])


@pytest.mark.parametrize(
    ("roles", "shares"), [("aaa", {3: 4}), ("aaaaaabb", {6: 3, 2: 1}), ("aaaaaaab", {7: 4, 1: 1})]
)
def test_their_plays_run_together_and_share_the_forks(monkeypatch, tmp_path, roles, shares):
    all_have_started = threading.Barrier(len(shares), timeout=10)
    forks_by_size = {}

    def play(self, folder, play, job, handle, is_over):
        hosts = json.loads((folder / "inventory.json").read_text())["all"]["hosts"]
        forks_by_size[len(hosts)] = job["forks"]
        all_have_started.wait()

    monkeypatch.setattr(AnsibleEngine, "_run_here", play)
    passes = dict(pass_with_role(f"n{index}", tmp_path / role) for index, role in enumerate(roles))
    with AnsibleEngine(4) as engine:
        outcomes = engine.change(passes, on_step=print, give_up=lambda: False)
    assert forks_by_size == shares
    assert outcomes.keys() == {node.name for node in passes}
