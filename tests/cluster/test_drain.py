"""Turns of `apply` against the real API server and kubectl. The machines and the clock are fake."""

import base64
import json
import re
import threading
from urllib.parse import parse_qs, urlsplit

import pytest

from lab.kubernetes import webhooks
from provisioner.cluster.client import tools as tools_module
from provisioner.cluster.client.tools import Tools
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.rollout.nodes import survey
from provisioner.rollout.schedulers import kubernetes_pods
from tests.loop.conftest import assess_once
from tests.loop.fakes.machine import NEW, OLD, node_code_in_memory
from tests.loop.fleet import Fleet

NODE = "/api/v1/nodes/gpu01"
PODS = "/api/v1/namespaces/default/pods"
BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
SLICES = "/apis/resource.k8s.io/v1/resourceslices"
DAEMON_SETS = "/apis/apps/v1/namespaces/kube-system/daemonsets"
FLOW_CONTROL = "/apis/flowcontrol.apiserver.k8s.io/v1"
NO_SCALE_DOWN = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
UPGRADE_STATE = "nvidia.com/gpu-driver-upgrade-state"
OWNER = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "r", "uid": "1", "controller": True}


@pytest.fixture
def api(api):
    # The server tracks who writes which field only if an object is created with some field.
    api.add_node("gpu01", 4, **{"kubernetes.io/hostname": "gpu01"})
    yield api
    for collection in (BUDGETS, PODS, SLICES, DAEMON_SETS, "/api/v1/nodes"):
        api.call("DELETE", collection)


@pytest.fixture
def fleet(api, tmp_path, monkeypatch):
    """It has one machine, which needs a new driver."""
    cluster = {"kubeconfig": str(api.kubeconfig), "timeout": "1s"}
    monkeypatch.setattr(survey, "assess", assess_once)
    with node_code_in_memory(monkeypatch):
        fleet = Fleet(tmp_path, 1, {"cluster": cluster, "rollout": {"drain": {"timeout": "1s"}}})
        fleet.driver = "595"
        fleet.api = Tools(Cluster(**cluster))
        yield fleet


def start_pods(api, *names):
    for name in names:
        api.add_pod(name, "gpu01", labels={"app": name}, ownerReferences=[OWNER])


def running_pods(api):
    pods = api.get(PODS)["items"]
    return {pod["metadata"]["name"] for pod in pods if pod["status"]["phase"] == "Running"}


def protect(api, pod, budget="guard"):
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": pod}}}
    api.call("POST", BUDGETS, {"metadata": {"name": budget}, "spec": spec})
    status = {"observedGeneration": 1, "currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1}
    api.patch(f"{BUDGETS}/{budget}", status=status | {"disruptionsAllowed": 0})


def is_cordoned(api):
    return bool(api.get(NODE)["spec"].get("unschedulable"))


def annotations(api):
    return api.get(NODE)["metadata"].get("annotations", {})


def while_waiting(fleet, controller):
    """Let a controller look at the cluster each time that the run sleeps."""
    sleep = fleet.clock.sleep

    def reconcile_and_sleep(seconds):
        controller()
        sleep(seconds)

    fleet.clock.sleep = reconcile_and_sleep


def obstacle(fleet, api):
    """Apply, see that the node waits as it was, and return why."""
    result = fleet.apply()
    assert result.held == {"gpu01": "rollout.drain"}
    assert (fleet["gpu01"].installed, is_cordoned(api), annotations(api)) == (OLD, False, {})
    return result["gpu01"].wait_reason.summary


def test_a_vm_that_migrates_on_eviction_is_waited_for(fleet, api):
    kubevirt = webhooks.KubeVirt(api)
    start_pods(api, "vm", "trainer")
    with webhooks.intercepting_evictions(api, kubevirt.name, kubevirt):
        kubevirt.migratable["vm"] = False
        assert "is not live-migratable" in obstacle(fleet, api)
        assert running_pods(api) == {"vm", "trainer"}

        kubevirt.migratable["vm"] = True
        assert fleet.apply().states == ["changed"]
    assert (kubevirt.marked, running_pods(api), is_cordoned(api)) == ({"vm"}, set(), False)


def test_budgets_that_open_because_of_the_drain_do_not_block_it(fleet, api):
    start_pods(api, "primary", "instance-manager", "trainer")
    protect(api, "primary", "postgres")
    protect(api, "instance-manager", "longhorn")

    def operators():
        if is_cordoned(api):
            api.call("DELETE", f"{BUDGETS}/postgres")
        if running_pods(api) == {"instance-manager"}:
            api.call("DELETE", f"{BUDGETS}/longhorn")

    while_waiting(fleet, operators)
    fleet.settings["rollout"] = {"drain": {"timeout": "10s"}}
    assert fleet.apply().states == ["changed"]
    assert (running_pods(api), is_cordoned(api)) == (set(), False)


def test_one_budget_is_named_and_two_are_told_from_a_failing_server(fleet, api):
    start_pods(api, "database", "trainer")
    protect(api, "database")
    protect(api, "database", "second")
    assert "more than one disruption budget" in obstacle(fleet, api)
    assert running_pods(api) == {"database", "trainer"}

    api.call("DELETE", f"{BUDGETS}/second")
    assert "did not let default/database go (The disruption budget guard" in obstacle(fleet, api)


def test_a_slow_server_is_not_blamed_on_a_budget(fleet, api, monkeypatch):
    monkeypatch.setattr(kubernetes_pods, "_LONGEST_REQUEST", 1)
    # The fake clock stands still during a request, so make one pause outlast the drain's timeout.
    sleep = fleet.clock.sleep
    fleet.clock.sleep = lambda seconds: sleep(seconds + 1)
    stalling = webhooks.Stalling("trainer")
    start_pods(api, "trainer")
    with webhooks.intercepting_evictions(api, stalling.name, stalling):
        summary = obstacle(fleet, api)
        stalling.release.set()
    assert "the API server did not answer the eviction of default/trainer" in summary
    assert "budget" not in summary


def allow_one_eviction_at_a_time(api, user):
    """With no share of the server's seats, a priority level serves a request only while idle."""
    rights = ("--clusterrole=cluster-admin", f"--user={user}")
    api.run("kubectl", "create", "clusterrolebinding", user, *rights)
    limited = {
        "nominalConcurrencyShares": 0,
        "borrowingLimitPercent": 0,
        "limitResponse": {"type": "Reject"},
    }
    level = {"metadata": {"name": "narrow"}, "spec": {"type": "Limited", "limited": limited}}
    api.call("POST", f"{FLOW_CONTROL}/prioritylevelconfigurations", level)
    evictions = {"verbs": ["*"], "apiGroups": [""], "resources": ["pods/eviction"]}
    rule = {
        "subjects": [{"kind": "User", "user": {"name": user}}],
        "resourceRules": [evictions | {"namespaces": ["*"]}],
    }
    spec = {
        "matchingPrecedence": 2,
        "priorityLevelConfiguration": {"name": "narrow"},
        "rules": [rule],
    }
    api.call("POST", f"{FLOW_CONTROL}/flowschemas", {"metadata": {"name": "narrow"}, "spec": spec})
    api.run("kubectl", "wait", "--for=condition=Dangling=False", "flowschema/narrow")


def test_throttling_is_not_blamed_on_a_budget_and_is_outlasted(fleet, api):
    allow_one_eviction_at_a_time(api, "nobody")
    fleet.settings["cluster"]["context"] = "nobody"
    start_pods(api, "trainer")
    api.add_pod("elsewhere", "gpu02")
    stalling = webhooks.Stalling("elsewhere")
    other_client = threading.Thread(target=webhooks.evict, args=(api, "elsewhere", "nobody"))

    def finish_other_request():
        stalling.release.set()
        other_client.join()

    with webhooks.intercepting_evictions(api, stalling.name, stalling):
        other_client.start()
        assert stalling.is_stalling.wait(30)
        summary = obstacle(fleet, api)
        assert "the API server throttled the eviction of default/trainer" in summary
        assert "budget" not in summary

        while_waiting(fleet, finish_other_request)
        assert fleet.apply().states == ["changed"]


def publish_slice(api, count):
    api.call("DELETE", SLICES)
    attributes = {"type": {"string": "gpu"}}
    spec = {
        "driver": "gpu.nvidia.com",
        "nodeName": "gpu01",
        "pool": {"name": "gpu01", "generation": 1, "resourceSliceCount": 1},
        "devices": [{"name": f"gpu-{index}", "attributes": attributes} for index in range(count)],
    }
    api.call("POST", SLICES, {"metadata": {"name": "gpu01"}, "spec": spec})


def test_a_dra_node_stays_cordoned_until_new_slices_list_all_its_devices(fleet, api):
    def report_boot(boot_id):
        api.patch(NODE, status={"nodeInfo": {"bootID": boot_id}})

    api.patch(NODE, status={"allocatable": {"nvidia.com/gpu": None, "nvidia.com/hostdev": "8"}})
    report_boot(fleet["gpu01"].boot_id)
    publish_slice(api, 4)
    while_waiting(fleet, lambda: report_boot(fleet["gpu01"].boot_id))
    assert "from before the reboot" in fleet.apply()["gpu01"].failure.cause

    publish_slice(api, 3)
    assert "3 of 4 gpu.nvidia.com/gpu" in fleet.apply()["gpu01"].failure.cause
    assert is_cordoned(api)

    publish_slice(api, 4)
    api.patch(NODE, status={"allocatable": {"nvidia.com/hostdev": None}})
    assert (fleet.apply().exit_code, is_cordoned(api)) == (0, False)


def give_kureds_lock_to(api, node):
    labels = {"name": "kured"}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "a", "image": "none"}]}}
    lock = {"nodeID": node, "metadata": {"unschedulable": False}, "TTL": 0}
    metadata = {"name": "kured", "annotations": {"weave.works/kured-node-lock": json.dumps(lock)}}
    spec = {"selector": {"matchLabels": labels}, "template": pod}
    api.call("POST", DAEMON_SETS, {"metadata": metadata, "spec": spec})


def test_no_turn_begins_on_a_node_that_another_controller_has(fleet, api):
    give_kureds_lock_to(api, "gpu01")
    assert "kured is rebooting it" in obstacle(fleet, api)
    api.call("DELETE", DAEMON_SETS)

    api.call("PATCH", f"{NODE}?fieldManager=kured", {"spec": {"unschedulable": True}})
    assert "kured is rebooting it" in fleet.apply()["gpu01"].wait_reason.summary

    taint = {"key": "ToBeDeletedByClusterAutoscaler", "value": "1", "effect": "NoSchedule"}
    api.patch(NODE, spec={"unschedulable": None, "taints": [taint]})
    assert "Cluster Autoscaler is removing it" in obstacle(fleet, api)

    api.patch(NODE, spec={"taints": None}, metadata={"labels": {UPGRADE_STATE: "cordon-required"}})
    assert "the GPU Operator is upgrading its driver" in obstacle(fleet, api)


def test_our_cordon_stays_while_the_operator_relies_on_it(fleet, api):
    def set_state(state):
        api.patch(NODE, metadata={"labels": {UPGRADE_STATE: state}})

    fleet.history.before("gpu01", "reboot", lambda: set_state("pod-restart-required"))
    assert "(pod-restart-required), so it stays cordoned" in fleet.apply()["gpu01"].failure.cause
    assert (is_cordoned(api), annotations(api)[NO_SCALE_DOWN]) == (True, "true")

    set_state("upgrade-done")
    assert (fleet.apply().exit_code, is_cordoned(api), annotations(api)) == (0, False, {})
    assert fleet["gpu01"].loaded == NEW


def test_a_ban_on_scale_down_that_another_has_also_applied_stays(fleet, api):
    metadata = {"name": "gpu01", "annotations": {NO_SCALE_DOWN: "true"}}
    manifest = json.dumps({"apiVersion": "v1", "kind": "Node", "metadata": metadata})
    argv = ("kubectl", "apply", "--server-side", "-f", "-")
    fleet.history.before("gpu01", "reboot", lambda: api.run(*argv, stdin=manifest))
    assert fleet.apply().states == ["changed"]
    assert annotations(api) == {NO_SCALE_DOWN: "true"}


def expired(api, token):
    """The token as it would be for a list from long ago, whose snapshot etcd has dropped."""
    log = (api.folder / "output.log").read_text()
    endpoint = re.search(r"client requests on (127\.0\.0\.1:\d+)", log)[1]
    api.run("etcdctl", f"--endpoints={endpoint}", "compaction", "3")
    fields = json.loads(base64.urlsafe_b64decode(token + "==")) | {"rv": 2}
    return base64.urlsafe_b64encode(json.dumps(fields).encode()).decode().rstrip("=")


def test_a_list_is_read_in_pages_and_again_if_its_token_expires(api, monkeypatch):
    monkeypatch.setattr(tools_module, "PAGE_SIZE", 2)
    # Events are always read from etcd. For other kinds, the server's cache may keep old pages.
    for name in "abcdef":
        event = {"metadata": {"name": name}, "involvedObject": {"namespace": "default"}}
        reason = "Other" if name == "f" else "Paged"
        api.call("POST", "/api/v1/namespaces/default/events", event | {"reason": reason})
    tokens = []

    class SlowReader(Tools):
        def kubectl(self, *argv):
            *command, path = argv
            [token] = parse_qs(urlsplit(path).query).get("continue", [None])
            tokens.append(token)
            if len(tokens) == 2:
                path = path.replace(token, expired(api, token))
            return super().kubectl(*command, path)

    reader = SlowReader(Cluster(kubeconfig=str(api.kubeconfig)))
    events = reader.items("/api/v1/events?fieldSelector=reason%3DPaged")
    assert [event["metadata"]["name"] for event in events] == list("abcde")
    assert [token is not None for token in tokens] == [False, True, False, True, True]
