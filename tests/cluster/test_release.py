"""The Operator's release, when it fails, when people edit it, and when another tool deploys it."""

import json

import pytest

from tests.cluster.bed import POLICY
from tests.cluster.fleets import DEPLOYMENT, NEW, OLD, driver_uids, until_green, want, with_operator
from tests.nodes.fleet import until


def patch(api, **spec):
    body = json.dumps({"spec": spec})
    api.run("kubectl", "patch", "clusterpolicy", "cluster-policy", "--type=merge", "-p", body)


def test_edits_are_named_and_are_kept_or_overwritten(bed, stack):
    bed = with_operator(bed, stack, [NEW])
    api = bed.api
    bed.apply()
    patch(api, dcgmExporter={"enabled": False}, devicePlugin={"version": "v0.19.0"})
    edited = bed.run(3, "check").findings["cluster.policy_edited"]["observed"]
    assert edited == "dcgmExporter.enabled, devicePlugin.version"

    bed.cluster["operator"]["values"] = {"nodeStatusExporter": {"enabled": False}}
    assert bed.apply(4).changes == []
    bed.apply(0, "--policy-edits", "keep", allow="safe")
    assert api.get(POLICY)["spec"]["devicePlugin"]["version"] == "v0.19.0"

    # The patch's author still has a share in that field.
    bed.cluster["operator"]["values"] = {"devicePlugin": {"version": "v0.19.1"}}
    bed.apply()
    patch(
        api,
        driver={"upgradePolicy": {"maxParallelUpgrades": 9}},
        devicePlugin={"env": [{"name": "A", "value": "b"}]},
    )
    refused = bed.apply(4, "--policy-edits", "keep").findings["cluster.policy_edited"]
    assert "the inventory decides driver.upgradePolicy.maxParallelUpgrades" in refused["summary"]
    bed.apply(0, "--policy-edits", "overwrite")
    spec = api.get(POLICY)["spec"]
    assert (
        spec["driver"]["upgradePolicy"]["maxParallelUpgrades"],
        spec["devicePlugin"].get("env"),
    ) == (1, None)
    assert (spec["dcgmExporter"]["enabled"], spec["devicePlugin"]["version"]) == (False, "v0.19.1")


def test_a_value_that_made_an_upgrade_fail_can_be_taken_out_and_a_lost_operator_comes_back(
    bed, stack
):
    bed = with_operator(bed, stack, [NEW])
    api = bed.api
    bed.apply()
    bed.cluster["operator"]["values"] = {"daemonsets": {"updateStrategy": "Rolling"}}
    assert "Unsupported value" in bed.apply(1).cause
    del bed.cluster["operator"]["values"]
    bed.apply()

    api.call("DELETE", DEPLOYMENT)
    assert "cluster.operator" in bed.run(3, "check").errors
    bed.apply()
    api.patch(DEPLOYMENT, spec={"replicas": 0})
    until(lambda: not api.get(DEPLOYMENT)["status"].get("availableReplicas"))
    stopped = bed.apply(3)
    assert (stopped.errors, stopped.changes) == (["cluster.operator"], [])


@pytest.mark.helm(4)
@pytest.mark.parametrize("tool", ["Argo CD", "Flux"])
def test_what_gitops_deploys_is_compared_and_never_installed(bed, stack, tool):
    bed = with_operator(bed, stack, [OLD])
    api, out = bed.api, bed.folder / "out"
    assert bed.attempt("render", "-o", out).returncode == 0
    api.run("kubectl", "apply", "-f", out / "manifests")
    chart = (
        "gpu-operator",
        bed.cluster["operator"]["chart"],
        "-n",
        "gpu-operator",
        "-f",
        out / "values.yaml",
    )
    if tool == "Flux":
        api.run("helm", "install", *chart)
        api.patch(POLICY, metadata={"labels": {"helm.toolkit.fluxcd.io/name": "gpu-operator"}})
    else:
        text = api.run("helm", "template", "--no-hooks", *chart)
        api.run("kubectl", "apply", "-n", "gpu-operator", "-f", "-", stdin=text)
    until_green(bed)

    releases, pods = api.run("helm", "list", "-A", "-o", "json"), driver_uids(api)
    want(bed, NEW)
    compared = bed.apply(3)
    assert (compared.changes, compared.findings["cluster.release"]["observed"]) == (
        [],
        "driver.version",
    )
    assert (api.run("helm", "list", "-A", "-o", "json"), driver_uids(api)) == (releases, pods)
