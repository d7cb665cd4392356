"""What a role does next, on a healthy node's probe with something changed."""

import json
import pickle
from pathlib import Path

import pytest
import yaml

from provisioner.collection import planning, settings
from provisioner.collection.planning import NotConverged
from provisioner.collection.variables import ROLES
from provisioner.components.kubernetes.facts import Membership
from provisioner.engine.calls import Probe
from provisioner.engine.events import Outcome
from provisioner.rollout.nodes import membership
from tests.beds import ROOT
from tests.cases.healthy import FOLDER, Replacement, merged
from tests.cases.test_cases import CASES

HEALTHY = json.loads((FOLDER / "healthy.json").read_text())
VERSION = {"provisioner_settings": {"driver": {"version": "580"}}}
MAY_REBOOT = {"provisioner_allow": "reboot", **VERSION}
NOT_LOADED = {"driver": {"loaded": None}, "smi": Replacement("exactly", {"holders": {}})}
NOT_PERSISTENT = {"smi": {"query": {"out": Replacement("edit", ["Enabled", "Disabled"])}}}
BUSY = {"smi": {"holders": {"42": "python"}}}


class FrozenNode:
    """Gives one reply to the probe, and has an empty archive."""

    def __init__(self, *changes):
        self.probe = HEALTHY
        for change in changes:
            self.probe = merged(self.probe, change)

    def call(self, calls):
        return {node.name: Outcome(self._reply(call)) for node, call in calls.items()}

    def _reply(self, call):
        if isinstance(call, Probe):
            return {"probe": self.probe}
        nothing = {"trouble": "", "madison": "", "records": ""}
        return {"answers": dict.fromkeys(call.questions, nothing)}


def next_pass(role, *changes, last=None, **variables):
    node = settings.read_node(role, "gpu01", Path(), variables.get)
    options = settings.read_options(variables.get)
    planned = planning.next_pass(FrozenNode(*changes), node, options, last)
    return pickle.loads(pickle.dumps(planned))


def steps(planned):
    return [change.fix.step for change in planned.changes]


def listed_steps(role):
    tasks = yaml.safe_load((ROOT / "roles" / role / "tasks/main.yml").read_text())
    conditions = [task.get("when", "") for task in tasks]
    return [text.split("'")[1] for text in conditions if "provisioner_plan.changes" in text]


@pytest.mark.parametrize("role", ROLES)
def test_no_role_changes_a_healthy_node(role):
    assert steps(next_pass(role, **VERSION)) == []


@pytest.mark.parametrize("role", ROLES)
def test_a_role_leaves_the_other_components_alone(role):
    expected = ["set_persistence"] if role in ("node", "persistence") else []
    assert steps(next_pass(role, NOT_PERSISTENT, **MAY_REBOOT)) == expected


@pytest.mark.parametrize("level", ["safe", "restart"])
def test_a_reboot_needs_permission_and_the_role_fails_without_it(level):
    with pytest.raises(NotConverged, match=r"(?s)driver.not_loaded.*provisioner_allow: reboot"):
        next_pass("driver", NOT_LOADED, provisioner_allow=level, **VERSION)
    assert steps(next_pass("driver", NOT_LOADED, **MAY_REBOOT)) == ["reboot"]


def test_busy_gpus_are_not_disrupted_unless_that_is_asked_for():
    with pytest.raises(NotConverged, match=r"python.*provisioner_ignore_busy: true"):
        next_pass("persistence", NOT_PERSISTENT, BUSY, provisioner_allow="reboot")
    granted = {"provisioner_allow": "restart", "provisioner_ignore_busy": True}
    assert steps(next_pass("persistence", NOT_PERSISTENT, BUSY, **granted)) == ["set_persistence"]


@pytest.mark.parametrize(
    ("state", "id"),
    [
        ({"lock": {"token": "t", "owner": "o", "remaining": 60, "working": False}}, "lock.held"),
        ({"paused": {"owner": "o", "since": "noon", "reason": "a cable"}}, "rollout.paused"),
    ],
)
def test_a_locked_or_paused_node_is_left_alone(state, id):
    with pytest.raises(NotConverged, match=id):
        next_pass("persistence", NOT_PERSISTENT, {"state": state}, provisioner_allow="reboot")


def test_a_pass_that_did_not_help_is_not_repeated():
    first = next_pass("persistence", NOT_PERSISTENT, provisioner_allow="restart")
    with pytest.raises(NotConverged, match="it did not help"):
        next_pass("persistence", NOT_PERSISTENT, last=first, provisioner_allow="restart")
    assert steps(next_pass("persistence", last=first, provisioner_allow="restart")) == []


def test_a_reboot_must_bring_the_gpus_back():
    first = next_pass("driver", NOT_LOADED, **MAY_REBOOT)
    with pytest.raises(NotConverged, match="0 of 4 GPUs answer"):
        next_pass("driver", NOT_LOADED, {"host": {"boot_id": "next"}}, last=first, **MAY_REBOOT)


def test_a_role_that_needs_the_driver_is_not_green_without_it():
    with pytest.raises(NotConverged, match=r"driver\.not_loaded"):
        next_pass("persistence", NOT_LOADED, provisioner_allow="reboot")
    assert steps(next_pass("toolkit", NOT_LOADED)) == []


def test_another_components_fault_withholds_a_reboot():
    stray = {"driver": {"libraries": ["/usr/local/lib/libnvidia-ml.so.535.54.03"]}}
    stray["driver"]["library_owners"] = {HEALTHY["driver"]["libraries"][0]: "libnvidia-compute"}
    ours = {"args": ["hugepages=4"], "iommu": []}
    pending = {"firmware": {"names": ["hugepages"], "ours": ours, "configured": ["hugepages=4"]}}
    variables = {"kernel_args": ["hugepages=4"], "provisioner_allow": "reboot"}
    assert steps(next_pass("kernel", pending, **variables)) == ["reboot"]
    with pytest.raises(NotConverged, match=r"until driver\.stray_library"):
        next_pass("kernel", pending, stray, **variables)


def test_a_role_that_was_not_told_of_a_mirror_does_not_replace_it():
    path = "/etc/apt/sources.list.d/provisioner-toolkit.sources"
    mirror = {"packages": {"sources": {path: "Types: deb\nURIs: https://mirror/deb\nSuites: /\n"}}}
    assert steps(next_pass("toolkit", mirror)) == []
    replacing = next_pass("repositories", mirror)
    node = settings.read_node("toolkit", "gpu01", Path(), {}.get)
    [problem] = planning.forgotten_mirrors(node, replacing.facts, replacing.changes)
    assert "https://mirror/deb" in problem
    assert "repositories_toolkit_url" in problem


@pytest.mark.parametrize("role", sorted(set(ROLES) - {"node"}))
def test_a_role_has_a_task_for_every_step_that_the_cases_lead_it_to(role):
    for name, case in CASES.items():
        if case.get("changes") and not case.get("settings"):
            try:
                planned = next_pass(role, case["probe"], **MAY_REBOOT)
            except NotConverged:
                continue
            assert set(steps(planned)) <= set(listed_steps(role)), name


def test_a_role_asks_no_cluster(monkeypatch):
    monkeypatch.setattr(membership, "Tools", None)
    planned = next_pass("toolkit", provisioner_sandbox="kubevirt", toolkit_refuse_env_requests=True)
    assert planned.facts.cluster == Membership(error="", obstacle="")


@pytest.mark.parametrize(("level", "is_missing"), [("safe", True), ("restart", False)])
def test_a_permission_that_a_later_pass_will_lack_is_foreseen(level, is_missing):
    unheld = {"packages": {"listing": Replacement("edit", ["hi ", "ii "])}}
    planned = next_pass("node", unheld, NOT_PERSISTENT, provisioner_allow=level, **VERSION)
    assert ("provisioner_allow: restart" in planned.missing_permission) == is_missing
