"""GPU counts, MIG turns, taints and test pods, on one server whose statuses are written by hand."""

import json

import pytest

from tests.cluster.bed import POLICY, Bed, api_server

LAYOUT, STATE = "nvidia.com/mig.config", "nvidia.com/mig.config.state"
PODS = "/api/v1/namespaces/gpu-operator/pods"
APPS = "/apis/apps/v1/namespaces/gpu-operator"
RUNTIME_CLASSES = "/apis/node.k8s.io/v1/runtimeclasses"
APPLY = ("apply", "--yes", "--allow", "restart")


def prefixed(values):
    return {f"nvidia.com/{name}": str(value) for name, value in values.items()}


class Cluster:
    """An installed release, and nodes that each have eight H100s."""

    def __init__(self, bed):
        self.bed, self.api = bed, bed.api

    def add_node(self, name, resources, labels=(), **kubernetes):
        self.bed.inventory["nodes"][name] = {"kubernetes": kubernetes}
        self.api.add_node(name, 0, **prefixed(dict(labels)))
        self.advertise(name, resources)

    def advertise(self, name, resources):
        """As a kubelet does, this keeps a resource that has gone, with the count 0."""
        gone = dict.fromkeys(self.node(name)["status"]["allocatable"], "0")
        self.api.patch(f"/api/v1/nodes/{name}", status={"allocatable": gone | prefixed(resources)})

    def node(self, name):
        return self.api.get(f"/api/v1/nodes/{name}")

    def is_cordoned(self, name):
        return self.node(name)["spec"].get("unschedulable", False)

    def run(self, *argv, meanwhile=None):
        """The report of each node, and that of the cluster under "cluster"."""
        done = self.bed.attempt(*argv, meanwhile=meanwhile)
        assert done.stdout, done.stderr
        document = json.loads(done.stdout)
        return document["nodes"] | {"cluster": document["cluster"]}

    def play_mig_manager(self, name, partition):
        """One step of its work. `partition` is called as it applies a layout."""
        if not self.api.get(f"{PODS}/mig-{name}"):
            self.api.add_pod(f"gpu-operator/mig-{name}", name, labels={"app": "nvidia-mig-manager"})
        labels = self.bed.labels(name)
        if STATE not in labels:
            if LAYOUT in labels:
                partition()
            self.api.patch(f"/api/v1/nodes/{name}", metadata={"labels": {STATE: "success"}})


def summaries(report, id):
    return [finding["summary"] for finding in report["findings"] if finding["id"] == id]


def changes(report):
    return [change["summary"] for change in report["changes"]]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("counts")
    with api_server(folder / "server", "gpu-operator/v26.7.0") as api:
        bed = Bed(api, folder, "kamiwaza")
        del bed.cluster["mig_layouts"], bed.cluster["vram_plugin"]
        del bed.inventory["defaults"]["kubernetes"], bed.inventory["defaults"]["toolkit"]
        bed.inventory["defaults"]["gpus"] = {"count": 8, "model": "H100 80GB"}
        bed.inventory["nodes"] = {}
        cluster = Cluster(bed)
        cluster.add_node("first", {"gpu": 8})

        def play_operator():
            if api.get(POLICY):
                api.patch(POLICY, status={"state": "ready"})

        assert not cluster.run(*APPLY, meanwhile=play_operator)["cluster"]["error"]
        bed.cluster["timeout"] = "4s"
        yield cluster


@pytest.fixture
def cluster(installed):
    """Each test starts with no Node, and with the policy as it was installed."""
    api = installed.api
    for folder in ("/api/v1/nodes", PODS, "/api/v1/namespaces/default/pods"):
        api.call("DELETE", folder)
    installed.bed.inventory["nodes"] = {}
    before = api.get(POLICY)["spec"]
    yield installed
    api.call("PUT", POLICY, api.get(POLICY) | {"spec": before})


def test_each_node_is_held_to_what_it_should_advertise(cluster):
    sevenths = {"mig.config": "all-1g.10gb", "mig.config.state": "success"}
    sliced = sevenths | {"mig-1g.10gb.replicas": 4}
    cluster.add_node("nics", {"gpu": 8, "hostdev": 8})
    cluster.add_node("only-nics", {"hostdev": 8})
    cluster.add_node("lost", {"mig-1g.10gb": 7}, sevenths)
    cluster.add_node("whole", {"gpu": 8}, sevenths, mig_layout="all-1g.10gb")
    cluster.add_node("sliced", {"mig-1g.10gb.shared": 224}, sliced, mig_layout="all-1g.10gb")
    found = cluster.run("plan")
    assert (found["nics"]["findings"], found["sliced"]["findings"]) == ([], [])
    assert "advertises no GPU" in summaries(found["only-nics"], "node.gpus")[0]
    assert "7 of 56 mig-1g.10gb" in summaries(found["lost"], "node.gpus")[0]
    assert "0 of 56 mig-1g.10gb" in summaries(found["whole"], "node.mig")[0]
    assert changes(found["whole"]) == ["apply the MIG layout all-1g.10gb"]


def test_the_live_strategy_decides_and_a_layout_that_cannot_work_is_not_applied(cluster):
    cluster.api.patch(POLICY, spec={"mig": {"strategy": "single"}})
    sevenths = {"mig.config": "all-1g.10gb", "mig.config.state": "success"}
    cluster.add_node("uniform", {"gpu": 56}, sevenths, mig_layout="all-1g.10gb")
    cluster.add_node("balanced", {"gpu": 8}, mig_layout="all-balanced")
    found = cluster.run("plan")
    assert found["uniform"]["findings"] == []
    assert "mixes profiles" in summaries(found["balanced"], "node.mig")[0]
    assert changes(found["balanced"]) == []
    assert "renames" in summaries(found["cluster"], "cluster.mig_strategy_change")[0]


def test_compute_instances_are_not_applied_under_mixed(cluster, monkeypatch):
    layout = [{"devices": "all", "mig-enabled": True, "mig-devices": {"1c.3g.40gb": 6}}]
    monkeypatch.setitem(cluster.bed.cluster, "mig_layouts", {"thirds": layout})
    cluster.add_node("n1", {"gpu": 8}, mig_layout="thirds")
    found = cluster.run("plan")["n1"]
    assert "compute instance 1c.3g.40gb" in summaries(found, "node.mig")[0]
    assert changes(found) == []


def test_a_pod_that_arrives_during_the_run_keeps_its_nodes_layout(cluster):
    api = cluster.api
    for name in ("n1", "n2"):
        cluster.add_node(name, {"gpu": 8, "hostdev": 8}, mig_layout="all-1g.10gb")
    nic = {"name": "main", "image": "none", "resources": {"limits": {"nvidia.com/hostdev": 1}}}
    spec = {"nodeName": "n1", "terminationGracePeriodSeconds": 0, "containers": [nic]}
    api.call("POST", "/api/v1/namespaces/default/pods", {"metadata": {"name": "nic"}, "spec": spec})
    cordoned_during_change = []

    def partition_n1():
        cordoned_during_change.append(cluster.is_cordoned("n1"))
        api.add_pod("late", "n2", gpus=1)
        cluster.advertise("n1", {"mig-1g.10gb": 56})

    def play():
        cluster.play_mig_manager("n1", partition_n1)
        cluster.play_mig_manager("n2", lambda: cluster.advertise("n2", {"mig-1g.10gb": 56}))

    found = cluster.run(*APPLY, meanwhile=play)
    assert cordoned_during_change == [True]
    assert found["n1"]["findings"] == []
    assert "default/late" in summaries(found["n2"], "rollout.busy")[0]
    assert LAYOUT not in cluster.bed.labels("n2")
    assert not cluster.is_cordoned("n1")
    assert not cluster.is_cordoned("n2")


def test_a_short_node_stays_cordoned_and_is_not_partitioned_again(cluster):
    cluster.add_node("n3", {"gpu": 8}, mig_layout="all-1g.10gb")

    def play():
        cluster.play_mig_manager("n3", lambda: cluster.advertise("n3", {"mig-1g.10gb": 49}))

    assert "49 of 56" in cluster.run(*APPLY, meanwhile=play)["n3"]["error"]["cause"]
    assert cluster.is_cordoned("n3")

    again = cluster.run(*APPLY)["n3"]
    assert changes(again) == []
    assert "49 of 56" in summaries(again, "node.gpus")[0]
    assert cluster.is_cordoned("n3")

    cluster.advertise("n3", {"mig-1g.10gb": 56})
    cluster.run(*APPLY)
    assert not cluster.is_cordoned("n3")


def test_roles_and_locks_are_spared_unless_they_are_listed(cluster):
    role = "node-role.kubernetes.io/control-plane"
    locks = [
        "node.cilium.io/agent-not-ready",
        "kubevirt.io/drain",
        "node.cluster.x-k8s.io/uninitialized",
        "medik8s.io/drain",
    ]
    taints = [{"key": key, "effect": "NoSchedule"} for key in (role, *locks, "team")]
    for name, setting in (("any", True), ("listed", [role])):
        cluster.add_node(name, {"gpu": 8}, remove_taints=setting)
        cluster.api.patch(f"/api/v1/nodes/{name}", spec={"taints": taints})
    found = cluster.run("apply", "--yes")
    assert cluster.node("any")["spec"]["taints"] == taints[:-1]
    assert cluster.node("listed")["spec"]["taints"] == taints[1:]
    [warning] = summaries(found["any"], "node.taints")
    assert all(key in warning for key in (role, *locks))


@pytest.mark.parametrize("runtime_class", ["custom", None])
def test_test_pods_ask_for_a_gpu_and_for_the_operators_runtime_class(cluster, runtime_class):
    api = cluster.api
    cluster.add_node("n1", {"a_nic": 8, "gpu": 8})
    api.patch(POLICY, spec={"operator": {"runtimeClass": runtime_class or "removed"}})
    if runtime_class:
        api.call("POST", RUNTIME_CLASSES, {"metadata": {"name": runtime_class}, "handler": "any"})
    specs = {}

    def play_kubelet():
        for pod in api.get("/api/v1/namespaces/default/pods")["items"]:
            name = pod["metadata"]["name"]
            test = name.split("-")[2]
            specs[test] = pod["spec"]
            output = "GPU 0: H100\n" * (8 if test == "runtime" else 1)
            state = {"terminated": {"exitCode": 0, "message": output}}
            ended = {"name": "test", "state": state, "image": "", "imageID": "", "ready": False}
            status = {"phase": "Succeeded", "containerStatuses": [ended]}
            api.patch(f"/api/v1/namespaces/default/pods/{name}", status=status)

    found = cluster.run("check", "--smoke", meanwhile=play_kubelet)
    assert summaries(found["n1"], "node.smoke") == []
    assert specs["allocation"]["containers"][0]["resources"]["limits"] == {"nvidia.com/gpu": "1"}
    assert {spec.get("runtimeClassName") for spec in specs.values()} == {runtime_class}


def test_pods_that_pod_security_refuses_are_explained_while_they_are_missing(cluster):
    api = cluster.api
    cluster.add_node("n1", {"gpu": 8})
    refusal = 'pods "x" is forbidden: violates PodSecurity "baseline:latest": privileged'
    scheduled = {"observedGeneration": 1, "desiredNumberScheduled": 1}
    for kind, name, status in (
        ("DaemonSet", "refused", scheduled | {"currentNumberScheduled": 0}),
        ("DaemonSet", "mended", scheduled | {"currentNumberScheduled": 1}),
        ("ReplicaSet", "controller", {"replicas": 0}),
    ):
        pod = {"metadata": {"labels": {"app": name}}}
        pod["spec"] = {"containers": [{"name": "main", "image": "none"}]}
        spec = {"selector": {"matchLabels": {"app": name}}, "template": pod}
        api.call("POST", f"{APPS}/{kind.lower()}s", {"metadata": {"name": name}, "spec": spec})
        api.patch(f"{APPS}/{kind.lower()}s/{name}", status=status)
        event = {"metadata": {"name": name}, "type": "Warning", "reason": "FailedCreate"}
        event["involvedObject"] = {"kind": kind, "namespace": "gpu-operator", "name": name}
        api.call("POST", "/api/v1/namespaces/gpu-operator/events", event | {"message": refusal})
    found = summaries(cluster.run("check")["cluster"], "cluster.pod")
    api.call("DELETE", "/api/v1/namespaces/gpu-operator/events")
    assert [summary.split()[2] for summary in found] == ["refused", "controller"]
    assert all("Pod Security refuses it" in summary for summary in found)


def test_the_operators_toolkit_is_not_sent_to_provisioner_apply(cluster, monkeypatch):
    monkeypatch.setitem(cluster.bed.inventory["defaults"], "toolkit", {"owner": "operator"})
    cluster.add_node("n1", {"gpu": 8})
    pod = cluster.api.add_pod("gpu-operator/validator", "n1")
    message = 'no runtime for "nvidia" is configured'
    unready = {"type": "Ready", "status": "False", "reason": "Sandbox", "message": message}
    cluster.api.patch(pod, status={"phase": "Pending", "conditions": [unready]})
    [summary] = summaries(cluster.run("check")["n1"], "cluster.pod")
    assert "set runtime.kind and run `provisioner cluster apply`" in summary
