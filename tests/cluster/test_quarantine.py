"""Quarantine by the real commands, against the real API server and kubectl. Machines are fake."""

import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from provisioner.cli import main, session
from provisioner.cluster.client.tools import Tools
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.rollout.nodes import survey
from tests.cluster.test_drain import NO_SCALE_DOWN, NODE, PODS, running_pods, start_pods
from tests.loop.conftest import assess_once
from tests.loop.fakes.engine import FakeEngine
from tests.loop.fakes.machine import node_code_in_memory
from tests.loop.fleet import Fleet
from tests.loop.remediating import remediate
from tests.loop.test_quarantine import NOTE, break_down, mend

NODES = "/api/v1/nodes"


@pytest.fixture
def fleet(api, tmp_path, monkeypatch):
    """It has two machines, of which gpu01 is down, and room for one in quarantine."""
    cluster = {"kubeconfig": str(api.kubeconfig), "timeout": "1s"}
    drift = {"quarantine": True, "max_nodes": 1, "prometheus_file": str(tmp_path / "metrics")}
    monkeypatch.setattr(survey, "assess", assess_once)
    with node_code_in_memory(monkeypatch):
        fleet = Fleet(tmp_path, 2, {"cluster": cluster, "drift": drift})
        for name in fleet.machines:
            # The server tracks who writes which field only if an object is created with some field.
            api.add_node(name, 4, **{"kubernetes.io/hostname": name})
        break_down(fleet["gpu01"])
        yield fleet
    for collection in (PODS, NODES):
        api.call("DELETE", collection)


@pytest.fixture
def run(fleet, tmp_path, monkeypatch):
    def started_engine(options):
        engine = FakeEngine(fleet.machines, fleet.history)
        engine.log = SimpleNamespace(path=tmp_path / "log", write=fleet.log.append)
        return nullcontext(engine)

    def command(*argv):
        fleet.inventory()
        argv = [*argv, "-i", tmp_path / "inventory.yaml"]
        return CliRunner().invoke(main, argv, catch_exceptions=False)

    monkeypatch.setattr(session, "started_engine", started_engine)
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # the handlers stay pytest's
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return command


def cordoned(api):
    items = api.get(NODES)["items"]
    return {item["metadata"]["name"] for item in items if item["spec"].get("unschedulable")}


def annotations(api):
    return api.get(NODE)["metadata"].get("annotations", {})


def test_a_node_is_cordoned_with_its_pods_then_mended_by_apply_and_returned(fleet, api, run):
    start_pods(api, "trainer")
    break_down(fleet["gpu02"])
    result = run("remediate")
    assert (result.exit_code, cordoned(api), running_pods(api)) == (3, {"gpu01"}, {"trainer"})
    assert json.loads(annotations(api)[NOTE])["reason"].startswith("driver.mismatch: loaded")
    assert annotations(api)[NO_SCALE_DOWN] == "true"
    assert "the quarantine's limit of 1 is used up by gpu01" in result.stdout
    metrics = (fleet.folder / "metrics").read_text()
    assert 'provisioner_finding{node="gpu01",id="drift.quarantined",severity="error"} 1' in metrics

    result = run("apply", "--yes", "--allow", "reboot", "--limit", "gpu01")
    assert (result.exit_code, fleet["gpu01"].reboots, cordoned(api)) == (0, 1, {"gpu01"})
    assert "until `provisioner remediate` finds it well" in result.stdout

    nodes = json.loads(run("remediate", "--json").stdout)["nodes"]
    assert [finding["id"] for finding in nodes["gpu01"]["findings"]] == ["drift.returned"]
    assert (cordoned(api), annotations(api)) == ({"gpu02"}, {})

    fleet.settings["nodes"] = {"gpu02": {"out_of_service": "RMA 4711"}}
    assert "warning: gpu02 stays in quarantine" in run("remediate").stderr


def test_the_server_tells_a_persons_cordon_from_the_quarantines(fleet, api, run):
    run("remediate")
    api.run("kubectl", "uncordon", "gpu01")
    assert "Its cordon had been lifted" in run("remediate").stdout
    assert cordoned(api) == {"gpu01"}

    api.run("kubectl", "uncordon", "gpu01")
    api.run("kubectl", "cordon", "gpu01")
    mend(fleet["gpu01"])
    assert run("remediate").exit_code == 0
    assert (cordoned(api), annotations(api)) == ({"gpu01"}, {})


def test_a_user_who_may_not_read_nodes_gets_an_error(fleet, api, run):
    fleet.settings["cluster"]["context"] = "nobody"
    result = run("remediate", "--limit", "gpu02")
    assert result.exit_code == 1
    assert "the quarantine could not be kept up" in result.stderr


def test_two_runs_that_both_see_a_free_place_do_not_both_take_it(fleet, api):
    class InStep(Tools):
        """Neither run writes anything before both have counted."""

        def replace(self, item):
            if threading.current_thread() not in writers:
                writers.add(threading.current_thread())
                both_have_counted.wait()
            super().replace(item)

    writers, both_have_counted = set(), threading.Barrier(2, timeout=60)
    fleet.api = InStep(Cluster(**fleet.settings["cluster"]))
    break_down(fleet["gpu02"])
    inventory = fleet.inventory()
    fleet.inventory = lambda: inventory
    # The fleet's own way of making these is not safe in threads.
    contexts = [fleet.context(inventory, fleet.identity()) for _ in range(2)]
    fleet.context = lambda inventory, identity: replace(contexts.pop(), identity=identity)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: remediate(fleet, [name]), fleet.machines))
    assert (len(writers), len(cordoned(api)) <= 1) == (2, True)
