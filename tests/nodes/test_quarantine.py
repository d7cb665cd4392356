"""A lab node's fault, with the real API server. tests/loop has the decisions."""

from tests.nodes.test_health import ALWAYS_OPEN, XID
from tests.nodes.test_upgrade import OWNED

NODE = "/api/v1/nodes/gpu01"


def test_a_node_with_an_xid_is_quarantined_and_then_reset_and_returned(boot_converged, api):
    fleet = boot_converged()
    api.add_node("gpu01", 4)
    pod = api.add_pod("job", "gpu01", ownerReferences=OWNED)
    cluster = {"kubeconfig": str(api.kubeconfig)}
    fleet.klog(XID)

    fleet.configure(cluster=cluster, drift={"quarantine": True})
    assert "drift.quarantined" in fleet.run("remediate", "--json", expect=3).ids()
    item = api.get(NODE)
    assert "(Xid 119)" in item["metadata"]["annotations"]["provisioner/quarantine"]
    assert (item["spec"]["unschedulable"], api.get(pod)["status"]["phase"]) == (True, "Running")
    assert "deletionTimestamp" not in api.get(pod)["metadata"]
    assert "(Xid 119)" in fleet.check(3).finding("drift.quarantined")["summary"]

    drift = {"quarantine": True, "repair": "restart"}
    fleet.configure(cluster=cluster, drift=drift, rollout=ALWAYS_OPEN)
    result = fleet.run("remediate", "--json", expect=0)
    assert result.done() == ["reset GPU 0000:27:00.0, with NVIDIA's daemons stopped"]
    assert result.finding("drift.returned")["severity"] == "warning"
    item = api.get(NODE)
    assert not (item["spec"].get("unschedulable") or item["metadata"].get("annotations"))
