"""Judgements of a cluster that is described, and not served."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from provisioner.cluster import assess
from provisioner.cluster.checks import (
    environment,
    health,
    layouts,
    mig,
    node_health,
    nodes,
    prerequisites,
    symptoms,
)
from provisioner.cluster.client.live import Live
from provisioner.cluster.desired import smoke_tests
from provisioner.cluster.desired.labels import node_labels
from provisioner.cluster.steps import View
from provisioner.inventory.load import load
from provisioner.model.finding import Refusal
from tests.beds import ROOT
from tests.loop.fakes.clock import FakeClock

READY = [{"type": "Ready", "status": "True"}]


def described(example, **collections):
    """Each collection is named by the last part of its path."""
    inventory = load(ROOT / f"inventories/{example}.yaml")

    def get(path):
        if (name := path.split("?")[0].split("/")[-1]) == "version":
            return {"gitVersion": "v1.34.3"}
        return {"items": collections[name]} if name in collections else None

    live = Live(SimpleNamespace(cluster=inventory.cluster, get=get, helm_json=lambda *_: []))
    return View(inventory, inventory.cluster, live, [], FakeClock()), inventory.serving[0]


def item(labels=None, taints=(), **resources):
    metadata = {"name": "n", "labels": labels or {}}
    return {
        "metadata": metadata,
        "spec": {"taints": taints},
        "status": {"conditions": READY, "allocatable": resources},
    }


def daemon_set(name, **pod):
    return {"metadata": {"name": name}, "spec": {"template": {"spec": {"containers": [], **pod}}}}


def ids(*groups):
    return [finding.id for findings in groups for finding in findings]


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ("RunContainerError: context deadline exceeded", "persistence mode"),
        ('no runtime for "nvidia" is configured', "provisioner apply"),
        (
            "failed to stop service nvidia-persistenced.service: timeout stopping service",
            "too slowly",
        ),
        ("CUDA driver version is insufficient for CUDA runtime version", "driver.version"),
        ("0/3 nodes are available: 3 Insufficient nvidia.com/gpu.", "more GPUs"),
        ("hostPath type check failed: /etc/yum.repos.d/redhat.repo is not a file", "registered"),
        ('code = Unknown desc = RuntimeHandler "nvidia" not supported', "cri-dockerd"),
        ("Could not resolve Linux kernel version", "headers"),
        ("Error: Unable to find a match: kernel-devel-5.14.0", "headers"),
        ("NodePrepareResources failed", "GPU open"),
        ("0/2 nodes are available: 2 cannot allocate all claims.", "partition"),
    ],
)
def test_each_symptom_has_its_cause(said, cause):
    assert cause in symptoms.explain(said)


def test_a_missing_runtime_is_mended_by_whoever_owns_the_toolkit():
    advice = symptoms.explain('no runtime for "nvidia" is configured', "operator")
    assert "runtime.kind" in advice
    assert "`provisioner cluster apply`" in advice
    assert "`provisioner apply`" not in advice


def test_what_a_node_shows_is_judged():
    view, node = described("kamiwaza")
    tainted = item(taints=[{"key": "reserved", "effect": "NoExecute"}], **{"nvidia.com/gpu": "4"})
    assert ids(nodes.assess(view, node, tainted, {}), node_health.assess(view, node, tainted)) == [
        "node.taints",
        "node.vram",
    ]
    view, node = described("mke-operator")
    swarm = item({"com.docker.ucp.orchestrator.swarm": "true"})
    assert ids(node_health.prerequisites(view, node, swarm)) == ["node.orchestrator"]
    view, node = described("edera")
    assert ids(node_health.assess(view, node, item(**{"nvidia.com/GH100_H100L_94GB": "1"}))) == []
    assert ids(node_health.assess(view, node, item())) == ["node.gpus"]


def test_what_the_cluster_shows_is_judged():
    view, _ = described("mke-operator", daemonsets=[daemon_set("gfd", runtimeClassName="nvidia")])
    assert "cluster.runtime_class" in ids(health.assess(view))
    gates = {"configuration": {"developerConfiguration": {"featureGates": ["ImageVolume"]}}}
    view, _ = described("kubevirt-dra", kubevirts=[{"spec": gates}], deviceclasses=[])
    assert [finding.observed for finding in prerequisites.assess(view)] == ["ImageVolume"]


def test_a_cluster_without_dra_is_refused():
    with pytest.raises(Refusal, match="does not serve DeviceClass"):
        list(prerequisites.assess(described("kubevirt-dra")[0]))
    with pytest.raises(Refusal, match="has a ClusterPolicy"):
        list(prerequisites.assess(described("kubevirt-dra", clusterpolicies=[{}])[0]))


@pytest.mark.parametrize(
    ("state", "has_fix"), [("failed", True), ("success", True), ("pending", False)]
)
def test_a_failed_layout_is_applied_again(state, has_fix):
    """`success` with no instances is what a reboot can leave."""
    view, node = described("kamiwaza")
    [finding] = mig.assess(
        view, node, item({layouts.LABEL: "gpu23-2x3g40gb", layouts.STATE: state})
    )
    assert (bool(finding.fix), finding.waits) == (has_fix, not has_fix)


@pytest.mark.parametrize(("tag", "holds"), [("v0.2.6", True), ("v0.2.7", False)])
def test_an_old_vram_plugin_holds_the_refusal_back(tag, holds):
    plugin = daemon_set("kamiwaza-vram-plugin", containers=[{"image": f"r:5000/vram-plugin:{tag}"}])
    assert (
        bool(environment.obstacle(described("kamiwaza", daemonsets=[plugin])[0].live, "n")) == holds
    )


def test_an_excluded_node_is_kept_from_the_vram_plugin_too():
    view, node = described("kamiwaza")
    kept_out = {"kubernetes": node.kubernetes.model_copy(update={"exclude": True})}
    view.inventory.nodes[node.name] = node.model_copy(update=kept_out)
    assert node_labels(view.inventory, view.cluster)[node.name] == {
        "nvidia.com/gpu.deploy.operands": "false",
        "kamiwaza.ai/gpu-vendor": "none",
    }


@pytest.mark.parametrize(
    ("example", "resource", "names"),
    [
        ("kamiwaza", "kamiwaza.ai/vram-gb-gpu-1", ["runtime", "refusal", "share"]),
        ("mke-operator", "nvidia.com/gpu", ["sample"]),
        ("edera", "nvidia.com/GH100_H100L_94GB", ["allocation"]),
    ],
)
def test_each_platform_has_its_test_pods(example, resource, names):
    view, node = described(example)
    tests = list(smoke_tests.tests_for(view.cluster, node, [resource]))
    assert [test.name for test in tests] == names
    assert tests[-1].container["resources"] == {"limits": {resource: 1}}


@pytest.mark.parametrize(
    ("slurm", "has_node", "found"),
    [(True, False, []), (False, False, ["node.absent"]), (True, True, ["node.under_slurm"])],
)
def test_a_slurm_node_needs_no_node_and_loses_no_operator_unasked(changed, slurm, has_node, found):
    inventory = changed("mke-operator", nodes={"n": {"slurm": slurm}, "other": {}})
    view, _ = described("mke-operator", nodes=[item()] if has_node else [])
    findings = assess.assess_node(replace(view, inventory=inventory), inventory.nodes["n"])
    assert [finding.id for finding in findings] == found
