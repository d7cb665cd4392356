"""Each guide's example, converged on a real API server."""

import json
import tomllib

import pytest

from lab.kubernetes import web
from lab.kubernetes.operator import Operator
from tests.cluster.bed import POLICY

RECENT = "gpu-operator/v26.7.0"
DRA = "/apis/resource.k8s.io/v1"
MKE_CONFIG = """\
[auth.ldap]
reader_password = "ldap-secret"  # keep me

[cluster_config]
nvidia_device_plugin = true
priv_attributes_allowed_for_service_accounts = ["hostBindMounts"]
priv_attributes_service_accounts = ["monitoring:agent"]
"""


def device_classes(api, *names):
    for name in names:
        api.call("POST", f"{DRA}/deviceclasses", {"metadata": {"name": name}, "spec": {}})


@pytest.mark.helm(4)
def test_kamiwaza(bed, stack):
    bed = bed("kamiwaza", RECENT)
    api, names = bed.api, ["gpu01.example.com", "gpu02.example.com"]
    for name in names:
        api.add_node(name, 4, **{"nvidia.com/mig.config.state": "success", "theirs": "kept"})
        api.patch(
            f"/api/v1/nodes/{name}", status={"allocatable": {"kamiwaza.ai/vram-gb-gpu-1": "85"}}
        )
    taints = [
        {"key": "nvidia.com/gpu", "effect": "NoSchedule"},
        {"key": "a", "effect": "PreferNoSchedule"},
    ]
    api.patch(f"/api/v1/nodes/{names[0]}", spec={"taints": taints})
    operator = stack.enter_context(Operator(api, mig_gpus=4))

    before = bed.everything()
    assert "apply the MIG layout gpu23-2x3g40gb" in bed.run(3, "plan").changes
    assert bed.everything() == before
    assert "rollout.permission" in bed.apply(4, allow="safe").errors
    assert "nvidia.com/mig.config" not in bed.labels(names[0])
    assert api.get(f"/api/v1/nodes/{names[0]}")["spec"]["taints"] == taints[1:]

    job = api.add_pod("job", names[1], gpus=1)
    assert bed.apply(4).findings["rollout.busy"]["observed"] == "default/job"
    api.call("DELETE", job)
    bed.apply()
    assert (bed.is_settled(), bed.labels(names[1])["theirs"]) == (True, "kept")

    # Under the same name, and with `success` left over from the old content.
    bed.cluster["mig_layouts"]["gpu23-2x3g40gb"][1]["mig-devices"] = {"2g.20gb": 3}
    bed.apply()
    advertised = api.get(f"/api/v1/nodes/{names[1]}")["status"]["allocatable"]
    assert (advertised["nvidia.com/mig-2g.20gb"], operator.most_at_once) == ("6", 1)


@pytest.mark.helm(3)
def test_mke(bed, stack):
    bed = bed("mke-operator", RECENT)
    api, mke = bed.api, web.Mke("mke-secret", MKE_CONFIG)
    registry = web.Registry(("595.91.07-rhel9",))
    bed.cluster["mke"] |= {"url": "https://" + stack.enter_context(web.serving(mke, bed.folder))}
    bed.cluster["operator"]["registry"] = stack.enter_context(web.serving(registry, bed.folder))
    for name in ("r1", "r2", "k1", "k2", "manager0"):
        system = "rocky-9.6" if name.startswith("k") else "rhel-9.8"
        api.add_node(f"{name}.example.com", int(name != "manager0"), os=system)
    stack.enter_context(Operator(api))

    assert "cluster.mke.ca_file" in bed.run(1, "plan", MKE_PASSWORD="mke-secret").cause
    bed.cluster["mke"]["ca_file"] = "web.pem"
    assert "rejects" in bed.run(1, "plan", MKE_PASSWORD="wrong").cause
    bed.env = {"MKE_PASSWORD": "mke-secret", "SSL_CERT_FILE": str(bed.folder / "web.pem")}
    refused = bed.apply(3)
    assert refused.findings["cluster.driver_image"]["wanted"].endswith(":595.91.07-rocky9")
    assert (refused.changes, refused.findings["mke.widens"]["observed"]) == ([], "monitoring:agent")

    registry.tags += ("595.91.07-rocky9",)
    assert "-secret" not in bed.apply().text
    settings = tomllib.loads(mke.config)["cluster_config"]
    assert (settings["nvidia_device_plugin"], mke.granted) == (False, True)
    attributes = ["hostBindMounts", "privileged", "hostIPC", "hostPID"]
    assert settings["priv_attributes_allowed_for_service_accounts"] == attributes
    assert settings["priv_attributes_service_accounts"][0] == "monitoring:agent"
    assert '"ldap-secret"  # keep me' in mke.config
    assert (bed.is_settled(), mke.uploads) == (True, 1)
    assert bed.labels("manager0.example.com") == {"nvidia.com/gpu.deploy.operands": "false"}
    rocky = api.get("/apis/nvidia.com/v1alpha1/nvidiadrivers/rocky-9-6")["spec"]
    assert rocky["nodeSelector"] == bed.labels("k1.example.com")

    sets = api.get("/apis/apps/v1/namespaces/gpu-operator/daemonsets")["items"]
    used = {item["spec"]["template"]["spec"]["serviceAccountName"] for item in sets}
    allowed = {
        name.removeprefix("gpu-operator:") for name in settings["priv_attributes_service_accounts"]
    }
    assert (used - allowed, "nvidia-gpu-driver-rocky-9-6-rocky9" in used) == (set(), True)

    # A driver stays for as long as a Node has it.
    del bed.inventory["nodes"]["k[1:2].example.com"]
    assert bed.apply().changes == []
    bed.inventory["nodes"]["k[1:2].example.com"] = {"kubernetes": {"exclude": True}}
    assert "delete NVIDIADriver rocky-9-6" in bed.apply().changes


@pytest.mark.helm(4)
def test_kubevirt(bed, stack):
    bed = bed("kubevirt-dra", RECENT, "kubevirt/v1.8.4")
    api, kubevirt = bed.api, "/apis/kubevirt.io/v1/namespaces/virt/kubevirts"
    api.run("kubectl", "create", "namespace", "virt")
    gates = {"developerConfiguration": {"featureGates": ["Snapshot"]}}
    body = {"apiVersion": "kubevirt.io/v1", "kind": "KubeVirt", "metadata": {"name": "kv"}}
    api.call("POST", kubevirt, {**body, "spec": {"configuration": gates}})
    status = {"status": {"conditions": [{"type": "Available", "status": "True"}]}}
    api.patch(f"{kubevirt}/kv", **status)
    api.call("PATCH", f"{kubevirt}/kv", status)
    stack.enter_context(Operator(api))

    def publish(node, **attributes):
        own = {"type": {"string": "vfio"}, **{name: {"int": n} for name, n in attributes.items()}}
        devices = [{"name": f"gpu-{n}", "attributes": own} for n in range(8)]
        pool = {"name": node, "generation": 1, "resourceSliceCount": 1}
        spec = {"driver": "gpu.nvidia.com", "nodeName": node, "pool": pool, "devices": devices}
        api.call("DELETE", f"{DRA}/resourceslices/{node}")
        api.call("POST", f"{DRA}/resourceslices", {"metadata": {"name": node}, "spec": spec})

    for name in ("hgx1.example.com", "hgx2.example.com"):
        api.add_node(name)
    publish("hgx1.example.com")
    assert bed.apply(3).errors == ["node.partitions", "node.resource_slice"]
    api.call("DELETE", f"{DRA}/deviceclasses/vfio.gpu.nvidia.com")
    assert "cluster.device_class" in bed.run(3, "check").errors
    device_classes(api, "vfio.gpu.nvidia.com")
    for name in ("hgx1.example.com", "hgx2.example.com"):
        publish(name, gpuModuleID=1, partition2=1)
    assert bed.is_settled()
    merged = api.get(f"{kubevirt}/kv")["spec"]["configuration"]["developerConfiguration"]
    assert merged == {"featureGates": ["Snapshot", "GPUsWithDRA"]}

    bed.cluster["kubevirt"]["claims"]["kubevirt-vfio-gpus"]["partitioned"] = False
    bed.inventory["nodes"]["hgx2.example.com"] = {"kubernetes": {"exclude": True}}
    bed.apply()
    template = api.get(f"{DRA}/namespaces/default/resourceclaimtemplates/kubevirt-vfio-gpus")
    assert "constraints" not in template["spec"]["spec"]["devices"]
    assert bed.labels("hgx2.example.com")["nvidia.com/gpu.deploy.dra-driver"] == "false"
    del bed.inventory["nodes"]["hgx2.example.com"]
    bed.apply()
    assert set(bed.labels("hgx2.example.com").values()) == {"true"}


def test_edera_takes_over_a_release_and_keeps_its_other_values(bed, stack):
    bed = bed("edera", "gpu-operator/v25.10.1")
    api = bed.api
    api.add_node("zone-host.example.com")
    resources = {"allocatable": {"nvidia.com/GH100_H100L_94GB": "1"}}
    api.patch("/api/v1/nodes/zone-host.example.com", status=resources)
    where = ("gpu-operator-1766", bed.cluster["operator"]["chart"], "-n", "gpu-operator")
    api.run("helm", "install", *where, "--create-namespace", "--set", "daemonsets.labels.team=ml")
    stack.enter_context(Operator(api, state="notReady"))

    assert "rollout.permission" in bed.apply(4, allow="safe").errors
    bed.cluster["operator"]["values"] = {"daemonsets": {"labels": {"token": "value-secret"}}}
    done = bed.apply(3)
    assert (done.errors, "value-secret" in done.text) == (["cluster.runtime_class"], False)
    body = {"metadata": {"name": "edera"}, "handler": "edera"}
    api.call("POST", "/apis/node.k8s.io/v1/runtimeclasses", body)
    assert bed.is_settled()

    del bed.cluster["operator"]["values"]
    bed.apply()
    of_the_chart = {"helm.sh/chart": "gpu-operator-v25.10.1"}
    of_the_chart["app.kubernetes.io/managed-by"] = "gpu-operator"
    assert api.get(POLICY)["spec"]["daemonsets"]["labels"] == of_the_chart | {"team": "ml"}
    [release] = json.loads(api.run("helm", "list", "-A", "-o", "json"))
    assert (release["name"], release["revision"]) == ("gpu-operator-1766", "3")
    api.patch(POLICY, spec={"driver": {"enabled": True}})
    assert bed.run(3, "check").findings["cluster.policy_edited"]["observed"] == "driver.enabled"


@pytest.mark.helm(4)
@pytest.mark.parametrize("version", ["v24.9.2", "v25.10.1", "v26.7.0"])
def test_everything_rendered_passes_strict_validation(bed, version):
    first = bed("edera", f"gpu-operator/{version}", "kubevirt/v1.8.4")
    api, examples = first.api, ["kamiwaza", "mke-operator", "edera"]
    api.run("kubectl", "create", "namespace", "gpu-operator")
    api.run("kubectl", "create", "namespace", "kubevirt")
    strictly = ("kubectl", "apply", "--dry-run=server", "--validate=strict", "-f")
    for example in examples + ["kubevirt-dra", "openshift-dra"] * (version == "v26.7.0"):
        each, out = type(first)(api, first.folder, example), first.folder / example
        each.use_operator(version)
        each.inventory.get("defaults", {}).get("driver", {}).update(flavor="open")
        if example != "openshift-dra":
            each.cluster["operator"] |= {"registry": "r.example.com", "pull_secrets": ["pull"]}
        assert each.attempt("render", "-o", out).returncode == 0
        for folder in filter(lambda path: path.is_dir(), out.iterdir()):
            assert "dry run" in api.run(*strictly, folder)
        if (values := out / "values.yaml").exists():
            chart = each.cluster["operator"]["chart"]
            assert "dry run" in api.run(
                *strictly, "-", stdin=api.run("helm", "template", chart, "-f", values)
            )
