"""Each reason that a decision reads, as the real kubectl, helm and API server give it."""

import pytest

from provisioner.cluster.client.errors import ClusterError, Reason
from provisioner.cluster.client.tools import Tools
from provisioner.cluster.desired import manifests
from provisioner.components.kubernetes.cluster_settings import Cluster


@pytest.fixture
def tools(api):
    return Tools(Cluster(kubeconfig=str(api.kubeconfig)))


def reason_of(call, *arguments):
    with pytest.raises(ClusterError) as raised:
        call(*arguments)
    assert "server response object" not in str(raised.value)
    return raised.value.reason


def test_races_between_writers(tools):
    assert tools.get("/api/v1/nodes/absent") is None
    assert tools.get("/apis/absent.example.com/v1/things") is None
    item = manifests.new("ConfigMap", "raced", "default")
    stale = tools.create(item)
    assert reason_of(tools.create, item) is Reason.ALREADY_EXISTS
    tools.replace(stale | {"data": {"first": "writer"}})
    assert reason_of(tools.replace, stale) is Reason.CONFLICT


def test_a_disruption_budget(api, tools):
    pod = api.add_pod("guarded", "gpu01", labels={"app": "guarded"})
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "guarded"}}}
    budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
    api.call("POST", budgets, {"metadata": {"name": "guard"}, "spec": spec})
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "guarded"}}
    assert reason_of(tools.post, f"{pod}/eviction", eviction) is Reason.TOO_MANY_REQUESTS


def test_pod_security_is_told_from_a_missing_right(api, tools):
    labels = {"pod-security.kubernetes.io/enforce": "baseline"}
    tools.create(manifests.new("Namespace", "strict", metadata={"labels": labels}))
    container = {"name": "main", "image": "none", "securityContext": {"privileged": True}}
    pod = manifests.new("Pod", "privileged", "strict", spec={"containers": [container]})
    assert reason_of(tools.create, pod) is Reason.POD_SECURITY
    nobody = Tools(Cluster(kubeconfig=str(api.kubeconfig), context="nobody"))
    assert reason_of(nobody.create, pod) is Reason.ACCESS_DENIED
    assert reason_of(nobody.helm, "list") is Reason.ACCESS_DENIED


@pytest.mark.usefixtures("tools")
def test_a_kubeconfig_that_does_not_work(api):
    broken = api.kubeconfig.with_name("broken")
    for old, new, expected in (
        (api.tokens["admin"], "expired", Reason.UNAUTHORIZED),
        ("certificate-authority", "unused", Reason.UNTRUSTED_CERTIFICATE),
        (api.url, "https://127.0.0.1:1", Reason.UNREACHABLE),
    ):
        broken.write_text(api.kubeconfig.read_text().replace(old, new))
        tools = Tools(Cluster(kubeconfig=str(broken)))
        assert reason_of(tools.get, "/api/v1/nodes") is expected
        assert reason_of(tools.helm, "list") is expected
