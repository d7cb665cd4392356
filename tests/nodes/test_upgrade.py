"""Changing the driver on a fleet that is in use."""

import json
import signal
from itertools import combinations

import pytest

from tests.nodes.bystander import Bystander
from tests.nodes.fleet import EVERYTHING, finish, until

OWNED = [
    {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "r", "uid": "1", "controller": True}
]
NEWER = {"driver": {"version": "595"}}


def hook(name, script="true"):
    return ["sh", "-c", f'echo {name} "$PROVISIONER_NODE" >> hooks.log; {script}']


def drivers(fleet):
    return {fleet.smi("driver_version", name)[0] for name in fleet.lab.addresses}


def test_four_nodes_go_to_595_within_the_budget(boot_converged, api):
    """Someone else has cordoned one. It counts against the budget, so two go side by side."""
    fleet = boot_converged(count=4)
    rollout = {"max_unavailable": 3, "allow": "reboot"}
    fleet.configure(cluster={"kubeconfig": str(api.kubeconfig)}, rollout=rollout, **NEWER)
    with Bystander(fleet, api) as seen:
        pod = api.add_pod("job", "gpu02", gpus=1, ownerReferences=OWNED)
        api.patch("/api/v1/nodes/gpu04", spec={"unschedulable": True})
        result = fleet.run("apply", "--yes", expect=0)
    assert drivers(fleet) == {"595.91.07"}
    assert seen.most_unavailable == 3
    assert seen.broken_while_schedulable == set()
    assert seen.cordoned() == {"gpu04"}
    assert api.get(pod) is None
    assert result.out.count("gpu[01:04]  changed") == 1, result.out


@pytest.mark.slow
def test_six_nodes_go_to_595_and_back_within_the_budget(boot_converged, api):
    fleet = boot_converged(count=6)
    settings = {
        "cluster": {"kubeconfig": str(api.kubeconfig)},
        "rollout": {"max_unavailable": "50%"},
    }
    with Bystander(fleet, api) as seen:
        pod = api.add_pod("job", "gpu02", gpus=1, ownerReferences=OWNED)
        api.patch("/api/v1/nodes/gpu06", spec={"unschedulable": True})
        fleet.configure(**settings, **NEWER)
        fleet.apply()
        assert drivers(fleet) == {"595.91.07"}
        assert (seen.cordoned(), api.get(pod)) == ({"gpu06"}, None)

        api.patch("/api/v1/nodes/gpu06", spec={"unschedulable": None})
        fleet.configure(**settings)
        fleet.apply()
        assert drivers(fleet) == {"580.178.04"}
    assert (seen.most_unavailable, seen.broken_while_schedulable, seen.cordoned()) == (
        3,
        set(),
        set(),
    )
    assert "nvidia-utils-580-server" in fleet.holds()


def test_what_holds_a_node_back_leaves_it_untouched(boot_converged, api):
    fleet = boot_converged()
    first, cluster = fleet.boot_id(), {"kubeconfig": str(api.kubeconfig), "timeout": "5s"}
    hooks = {"before": hook("before"), "after": hook("after")}
    rollout = {"drain": {"timeout": "3s", "protected_first": True}, "hooks": hooks}
    api.add_node("gpu01", 4)

    def attempt(code, *argv, **changes):
        fleet.configure(**{"cluster": cluster, "rollout": rollout, **NEWER, **changes})
        return fleet.apply(code, *argv)

    def is_cordoned():
        return bool(api.get("/api/v1/nodes/gpu01")["spec"].get("unschedulable"))

    fleet.run("pause", "--reason", "{{ burn-in }}", expect=0)
    assert "{{ burn-in }}" in attempt(4).finding("rollout.paused")["summary"]
    fleet.run("resume", expect=0)
    assert "rollout.drain" in attempt(4, cluster={"kubeconfig": "/dev/null"}).ids()
    assert not (fleet.folder / "hooks.log").exists()

    pods = [
        api.add_pod(name, "gpu01", labels={"app": name}, ownerReferences=OWNED) for name in "ab"
    ]
    api.run("kubectl", "create", "pdb", "b", "--selector=app=b", "--min-available=1")
    assert "default/b" in attempt(4).finding("rollout.drain")["summary"]
    assert (all(map(api.get, pods)), is_cordoned(), fleet.boot_id()) == (True, False, first)
    assert (fleet.folder / "hooks.log").read_text() == "before gpu01\nafter gpu01\n"
    api.run("kubectl", "delete", "pdb", "b")

    failing = {**rollout, "hooks": {**hooks, "after": hook("after", "echo too hot; exit 3")}}
    fleet.write("/etc/cdi/nvidia.yaml", "kind: nvidia.com/gpu\n# libcuda.so.580.178.04\n")
    failed = attempt(1, "--reason", "{{ CHG-1 }}", rollout=failing).node()
    assert "exited 3\ntoo hot" in failed["error"]["cause"]
    assert failed["versions"]["driver_loaded"] == "595.91.07"
    note = api.get("/api/v1/nodes/gpu01")["metadata"]["annotations"]["provisioner/cordon"]
    assert json.loads(note)["reason"] == "{{ CHG-1 }}"
    assert (is_cordoned(), fleet.check(3).ids()) == (True, ["rollout.unfinished"])
    assert "595.91.07" in fleet.sh("cat /etc/cdi/nvidia.yaml")
    api.patch("/api/v1/nodes/gpu01", status={"allocatable": {"nvidia.com/gpu": "3"}})
    assert "3 of 4 nvidia.com/gpu" in attempt(1).node()["error"]["cause"]
    api.patch("/api/v1/nodes/gpu01", status={"allocatable": {"nvidia.com/gpu": "4"}})
    assert (attempt(0).done(), is_cordoned()) == ([], False)

    story = fleet.run("history", "--since", "1h", expect=0).out
    assert "reason: {{ CHG-1 }}" in story
    assert all(
        text in story for text in ("pause: {{ burn-in }}", "+ nvidia-utils-595-server", "reboot")
    )


@pytest.mark.slow
def test_two_runs_never_share_a_node_and_ctrl_c_lets_a_node_finish(boot):
    fleet = boot(count=2)
    runs = [fleet.start("apply", *EVERYTHING) for _ in range(2)]
    assert {run.communicate() and run.returncode for run in runs} <= {0, 4}
    fleet.apply()
    for node in json.loads(fleet.run("history", "--json", expect=0).out)["nodes"].values():
        for earlier, later in combinations(node["entries"], 2):
            assert (earlier["outcome"], earlier["ended"] <= later["started"]) == ("done", True)

    fleet.configure(**NEWER, rollout={"hooks": {"before": hook("before", "sleep 2")}})
    run = fleet.start("apply", "--json", *EVERYTHING)
    until((fleet.folder / "hooks.log").exists)
    run.send_signal(signal.SIGINT)
    result = finish(run, 130)
    assert (result.node()["state"], result.node("gpu02")["state"]) == ("changed", "waiting")
    assert fleet.smi("driver_version", "gpu02")[0] == "580.178.04"
