"""A small cluster whose drivers come from the Operator, and what can be seen of them."""

from lab.kubernetes.operator import Operator
from tests.nodes.fleet import until

OLD, MIDDLE, NEW = "580.105.08", "580.126.20", "595.91.07"
NVIDIA_DRIVERS = "/apis/nvidia.com/v1alpha1/nvidiadrivers"
DEPLOYMENT = "/apis/apps/v1/namespaces/gpu-operator/deployments/gpu-operator"


def with_operator(bed, stack, versions, chart="v26.7.0", os="ubuntu-24.04", **cluster):
    """A node for each of `versions`, named n1, n2 and so on. Nothing is applied yet."""
    made = bed("edera", f"gpu-operator/{chart}")
    made.use_operator(chart)
    del made.cluster["sandbox"]
    made.cluster |= cluster
    made.inventory["defaults"] = {
        "os": os,
        "managed": False,
        "driver": {"owner": "operator"},
        "gpus": {"count": 2},
    }
    want(made, *versions)
    for name in made.inventory["nodes"]:
        made.api.add_machine(name, 2, os=os)
    stack.enter_context(Operator(made.api))
    return made


def want(bed, *versions):
    bed.inventory["nodes"] = {
        f"n{number}": {"driver": {"version": version}} for number, version in enumerate(versions, 1)
    }


def driver_pods(api):
    """By their Nodes."""
    selector = "labelSelector=app.kubernetes.io/component%3Dnvidia-driver"
    pods = api.get(f"/api/v1/pods?{selector}")["items"]
    return {pod["spec"]["nodeName"]: pod for pod in pods if pod["spec"].get("nodeName")}


def driver_uids(api):
    return {node: pod["metadata"]["uid"] for node, pod in driver_pods(api).items()}


def driver_versions(api):
    pods = sorted(driver_pods(api).items())
    images = [pod["spec"]["containers"][0]["image"] for _, pod in pods]
    return [image.rpartition(":")[2].partition("-")[0] for image in images]


def nvidia_drivers(api):
    return {item["metadata"]["name"]: item["spec"] for item in api.get(NVIDIA_DRIVERS)["items"]}


def until_green(bed):
    """For after a change that `cluster apply` did not make, and so did not wait for."""
    until(lambda: bed.attempt("check").returncode == 0)
