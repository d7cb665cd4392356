"""`cluster apply`'s passes, permission and budget. The findings are given, and not assessed."""

import json
import threading
from collections import defaultdict
from types import SimpleNamespace

import pytest

from provisioner.cluster import assess
from provisioner.cluster.client.errors import ClusterError
from provisioner.cluster.steps import Phase, Step
from provisioner.inventory.load import load
from provisioner.model.finding import Disruption, Finding
from provisioner.rollout.cluster.apply import apply
from provisioner.rollout.cluster.survey import ClusterSurvey
from provisioner.rollout.permission import Permission
from tests.loop.fakes.clock import FakeClock
from tests.loop.fleet import Result

NODES = ("gpu01", "gpu02", "gpu03", "gpu04")
READY = {"conditions": [{"type": "Ready", "status": "True"}]}


class Cluster:
    """Has each finding until its step has run."""

    def __init__(self, folder):
        self.folder = folder
        self.clock = FakeClock()
        self.findings = {}  # by the text of the step, with the node that each is about
        self.ran = []
        self.live = SimpleNamespace(
            nodes={name: {"spec": {}, "status": READY} for name in NODES},
            gpu_pods={},
            operands=["a pod of the Operator"],
            record={},
        )

    def needs(self, text, phase, node=None, level="safe", gate=False, action=lambda: None):
        def run():
            self.ran.append(text)
            action()
            del self.findings[text]

        step = Step(text, phase, run, gate=gate)
        finding = Finding("cluster.object", text, fix=step, disruption=Disruption[level.upper()])
        self.findings[text] = (node, finding)

    def needs_layouts(self, action=lambda: None):
        for name in NODES:
            self.needs(name, Phase.MIG, name, "restart", action=action)

    def assess(self, view):
        found = defaultdict(list)
        for node, finding in self.findings.values():
            found[node].append(finding)
        return found

    def apply(self, allow="restart", ignore_busy=False, **rollout):
        path = self.folder / "inventory.yaml"
        settings = {
            "cluster": {"kubeconfig": "/dev/null", "timeout": "5m"},
            "rollout": rollout,
            "defaults": {"driver": {"version": "580"}},
            "nodes": {name: {} for name in NODES},
        }
        path.write_text(json.dumps(settings))
        inventory = load(path)
        tools = SimpleNamespace(cluster=inventory.cluster)
        survey = ClusterSurvey(inventory, tools, list(inventory.nodes.values()), self.clock)
        survey.look()
        permission = Permission(Disruption[allow.upper()], ignore_busy)
        apply(survey, permission, self.clock, lambda name, activity: None)
        return Result({status.name: status for status in survey.statuses})


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    cluster = Cluster(tmp_path)
    monkeypatch.setattr(assess, "look", lambda *_: SimpleNamespace(live=cluster.live, settled={}))
    monkeypatch.setattr(assess, "assess", cluster.assess)
    return cluster


def refuse():
    raise ClusterError("refused")


def test_the_phases_run_in_order(cluster):
    cluster.needs("chart", Phase.OPERATOR)
    cluster.needs("labels", Phase.LABELS, "gpu01")
    cluster.needs("namespace", Phase.NAMESPACES)
    assert cluster.apply("safe").exit_code == 0
    assert cluster.ran == ["namespace", "labels", "chart"]


@pytest.mark.parametrize(("gate", "ran"), [(True, []), (False, ["chart"])])
def test_a_change_that_is_not_permitted_holds_up_only_what_builds_on_it(cluster, gate, ran):
    cluster.needs("labels", Phase.LABELS, "gpu01", "restart", gate)
    cluster.needs("chart", Phase.OPERATOR)
    result = cluster.apply("safe")
    assert (cluster.ran, result.exit_code) == (ran, 4)
    assert "--allow restart" in result["gpu01"].wait_reason.summary


def test_outside_the_window_only_harmless_changes_are_made(cluster):
    cluster.needs("namespace", Phase.NAMESPACES)
    cluster.needs("chart", Phase.OPERATOR, level="restart")
    assert cluster.apply(window={"days": ["sun"]}).held == {"cluster": "rollout.window"}
    assert cluster.ran == ["namespace"]


def test_a_layout_waits_for_gpu_pods_and_so_does_deleting_what_it_replaces(cluster):
    cluster.needs("layout", Phase.MIG, "gpu01", "restart")
    cluster.needs("deletion", Phase.MIG)
    cluster.live.gpu_pods["gpu01"] = [{"metadata": {"name": "trainer"}}]
    assert cluster.apply().held == {"gpu01": "rollout.busy", "cluster": "rollout.permission"}
    assert cluster.apply(ignore_busy=True).exit_code == 0
    assert cluster.ran == ["layout", "deletion"]


def test_a_change_that_does_not_help_is_made_once(cluster):
    step = Step("labels", Phase.LABELS, lambda: cluster.ran.append("labels"))
    cluster.findings["labels"] = ("gpu01", Finding("node.labels", "wrong", fix=step))
    assert cluster.apply()["gpu01"].failure.cause == "it did not help: wrong"
    assert cluster.ran == ["labels"]


def test_a_failure_of_the_cluster_itself_stops_everything(cluster):
    cluster.needs("namespace", Phase.NAMESPACES, action=refuse)
    cluster.needs("labels", Phase.LABELS, "gpu01")
    assert cluster.apply()["cluster"].failure.step == "namespace"
    assert cluster.ran == ["namespace"]


def test_nodes_are_disrupted_in_batches_as_large_as_the_budget(cluster):
    started = []
    together = threading.Barrier(2, lambda: started.append(len(cluster.ran)), timeout=20)
    cluster.needs_layouts(together.wait)
    assert cluster.apply(max_unavailable=2).exit_code == 0
    assert started == [2, 4]


@pytest.mark.parametrize(("budget", "max_failures", "tried"), [(1, 0, 1), (1, 3, 1), (2, 3, 2)])
def test_failed_nodes_use_up_the_budget(cluster, budget, max_failures, tried):
    cluster.needs_layouts(refuse)
    result = cluster.apply(max_unavailable=budget, max_failures=max_failures)
    assert result.states[1:] == ["failed"] * tried + ["waiting"] * (4 - tried)
    assert "used up by gpu01" in result["gpu04"].wait_reason.summary


def test_a_node_that_failed_in_an_earlier_phase_counts_as_a_failure(cluster):
    cluster.needs("labels", Phase.LABELS, "gpu01", action=refuse)
    cluster.needs("layout", Phase.MIG, "gpu02", "restart")
    assert cluster.apply(max_unavailable=4).held == {"gpu02": "rollout.halted"}


@pytest.mark.parametrize(("down", "ran"), [(["gpu03"], ["gpu03"]), (["gpu02", "gpu03"], [])])
def test_a_node_that_is_down_goes_first_unless_others_use_up_the_budget(cluster, down, ran):
    cluster.needs_layouts()
    for name in down:
        cluster.live.nodes[name]["spec"]["unschedulable"] = True
    assert cluster.apply().exit_code == 4
    assert cluster.ran == ran


@pytest.mark.parametrize(("operands", "patience"), [(["a pod"], 300), ([], 5)])
def test_the_operator_is_given_time_unless_there_is_no_sign_of_it(cluster, operands, patience):
    cluster.needs("chart", Phase.OPERATOR)
    cluster.findings["late"] = (None, Finding("cluster.policy", "it is not ready"))
    cluster.live.operands = operands
    assert cluster.apply().exit_code == 3
    assert patience < cluster.clock.monotonic() <= patience + 10


def test_a_cluster_that_never_settles_fails(cluster):
    def needs_another():
        cluster.needs(f"object {len(cluster.ran)}", Phase.NAMESPACES, action=needs_another)

    needs_another()
    result = cluster.apply()
    assert result.exit_code == 1
    assert "still due after 16 passes" in result["cluster"].failure.cause
