"""Clusters that cannot be used, pods that are stuck, and the order of refusing the environment."""

import shutil
import signal
import time

import pytest

from lab.kubernetes import programs
from lab.kubernetes.operator import Operator
from provisioner.cluster.checks import environment
from provisioner.cluster.client.live import Live
from provisioner.cluster.client.tools import Tools
from provisioner.components.kubernetes.cluster_settings import Cluster
from tests.cluster.bed import POLICY
from tests.nodes.fleet import until

NODE = "gpu01.example.com"
RECENT = "gpu-operator/v26.7.0"
MOUNTS = "ACCEPT_NVIDIA_VISIBLE_DEVICES_AS_VOLUME_MOUNTS"
REFUSAL = {"name": "ACCEPT_NVIDIA_VISIBLE_DEVICES_ENVVAR_WHEN_UNPRIVILEGED", "value": "false"}


def plain(bed):
    """Kamiwaza's example with one node, and no MIG or VRAM plugin."""
    del (
        bed.cluster["mig_layouts"],
        bed.cluster["vram_plugin"],
        bed.inventory["defaults"]["kubernetes"],
    )
    bed.inventory["nodes"] = {NODE: None}
    bed.api.add_node(NODE, 4)
    return bed


def add_plugin_by_hand(api):
    """A device plugin that is not the Operator's, for other nodes. It uses the environment."""
    folder, name = "/apis/apps/v1/namespaces/kube-system/daemonsets", "nvidia-device-plugin"
    pod = {"metadata": {"labels": {"app": name}}}
    pod["spec"] = {"containers": [{"name": "main", "image": "none"}], "nodeSelector": {"a": "b"}}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": pod}
    api.call("POST", folder, {"metadata": {"name": name}, "spec": spec})
    return f"{folder}/{name}"


@pytest.mark.helm(4)
def test_each_failure_names_its_cause(bed, tmp_path):
    bed = plain(bed("kamiwaza", RECENT))
    (tmp_path / "bin").mkdir()
    assert "kubectl is not on PATH" in bed.run(1, "check", PATH=str(tmp_path / "bin")).cause
    (tmp_path / "bin/kubectl").symlink_to(shutil.which("kubectl", path=programs.search_path()))
    assert "helm is not on PATH" in bed.run(1, "check", PATH=str(tmp_path / "bin")).cause

    bed.cluster["context"] = "nobody"
    cause = bed.apply(1).cause
    assert ("lacks a right" in cause, '"nobody" cannot' in cause) == (True, True)
    bed.cluster["context"] = "misspelt"
    assert "no cluster is configured" in bed.run(1, "plan").cause
    del bed.cluster["context"]

    config = bed.api.kubeconfig.read_text()
    for old, new, cause in (
        (bed.api.tokens["admin"], "expired", "rejects the credentials"),
        (bed.api.url, "https://127.0.0.1:1", "cannot be reached"),
    ):
        bed.api.kubeconfig.write_text(config.replace(old, new))
        assert cause in bed.run(1, "check").cause


@pytest.mark.helm(4)
def test_symptoms_are_traced_to_causes_and_test_pods_are_always_removed(bed, stack):
    bed = plain(bed("kamiwaza", RECENT))
    api, operator = bed.api, stack.enter_context(Operator(bed.api))
    bed.apply()
    pod = api.add_pod("gpu-operator/validator", NODE)
    api.patch(pod, status={"phase": "Pending", "conditions": None})
    about = {"kind": "Pod", "namespace": "gpu-operator", "name": "validator"}
    event = {"type": "Warning", "involvedObject": about, "metadata": {"name": "event"}}
    event["message"] = 'failed to get sandbox runtime: no runtime for "nvidia" is configured'
    api.call("POST", "/api/v1/namespaces/gpu-operator/events", event)
    status = {
        "runtimeHandlers": [{"name": ""}, {"name": "runc"}],
        "allocatable": {"nvidia.com/gpu": "3"},
    }
    api.patch(f"/api/v1/nodes/{NODE}", status=status)
    found = bed.run(3, "check")
    assert found.errors == ["cluster.pod", "node.gpus", "node.runtime_handler"]
    assert "containerd has no nvidia runtime" in found.findings["cluster.pod"]["summary"]
    api.call("DELETE", pod)
    api.patch(
        f"/api/v1/nodes/{NODE}",
        status={"runtimeHandlers": None, "allocatable": {"nvidia.com/gpu": "4"}},
    )

    said = {"runtime": "GPU 0: A100\n" * 4, "refusal": "no GPU\n", "allocation": "GPU 0: A100\n"}
    operator.pod_says = lambda pod: said.get(pod["metadata"]["name"].split("-")[2])
    bed.run(0, "check", "--smoke")
    said["refusal"] = "/dev/nvidia0\n"
    enforce = {"pod-security.kubernetes.io/enforce": "baseline"}
    api.patch("/api/v1/namespaces/default", metadata={"labels": enforce})
    assert "by environment" in bed.run(3, "check", "--smoke").findings["node.smoke"]["summary"]
    [borrowed] = [
        n for n in api.get("/api/v1/namespaces")["items"] if "smoke" in n["metadata"]["name"]
    ]
    assert borrowed["status"]["phase"] == "Terminating"

    said.clear()
    process = bed.start("check", "--smoke")
    test_pods = "/api/v1/pods?fieldSelector=metadata.namespace!%3Dgpu-operator"
    until(lambda: api.get(test_pods)["items"])
    process.send_signal(signal.SIGTERM)
    assert (process.wait(), api.get(test_pods)["items"]) == (143, [])


def test_the_environment_is_refused_last(bed, stack, monkeypatch):
    bed = plain(bed("kamiwaza", RECENT))
    api, bed.inventory["defaults"]["toolkit"] = bed.api, {"owner": "operator"}
    bed.cluster["operator"]["cdi"] = False
    stack.enter_context(Operator(api))
    bed.apply()
    paths_of_k0s = api.get(POLICY)["spec"]["toolkit"]["env"]
    job = api.add_pod("job", NODE, gpus=1)
    time.sleep(1)  # A pod's age is known to the second.
    other_plugin = add_plugin_by_hand(api)

    bed.inventory["defaults"]["toolkit"]["refuse_env_requests"] = True
    waiting = bed.apply(4).findings["cluster.environment"]["summary"]
    assert ("passes GPUs by environment" in waiting, "default/job" in waiting) == (True, True)
    accepts_mounts = {"name": MOUNTS, "value": "true"}
    assert api.get(POLICY)["spec"]["toolkit"]["env"] == [*paths_of_k0s, accepts_mounts]

    api.call("DELETE", other_plugin)
    monkeypatch.setenv("PATH", programs.search_path())
    live = Live(Tools(Cluster(kubeconfig=str(api.kubeconfig))))
    assert environment.obstacle(live, NODE).startswith("redeploy")
    api.call("DELETE", job)
    api.add_pod("job", NODE, gpus=1)
    bed.apply()
    assert REFUSAL in api.get(POLICY)["spec"]["toolkit"]["env"]
