"""What the cluster must have before the Operator is installed. Only a person can supply it."""

from collections.abc import Iterator
from functools import cache

from provisioner.catalog import operator
from provisioner.cluster.client import registry
from provisioner.cluster.client.fields import is_ready
from provisioner.cluster.desired import drivers, values
from provisioner.cluster.merge import dig
from provisioner.cluster.steps import View
from provisioner.model.finding import Finding, Refusal
from provisioner.packaging.versions import numbers

# The cluster is assessed many times in a run, and the registry need only be asked once.
_is_absent = cache(registry.is_absent)


def assess(view: View) -> Iterator[Finding]:
    cluster = view.cluster
    _refuse_wrong_version(view)
    for name in cluster.operator.pull_secrets:
        if not view.live.get(f"/api/v1/namespaces/{cluster.namespace}/secrets/{name}"):
            summary = (
                f"the pull Secret {name} is not in the namespace {cluster.namespace}: create it"
            )
            yield Finding("cluster.pull_secret", summary, "absent", name)
    if cluster.sandbox == "edera" and not view.live.get(
        "/apis/node.k8s.io/v1/runtimeclasses/edera"
    ):
        summary = "the RuntimeClass edera does not exist: install Edera's runtime first"
        yield Finding("cluster.runtime_class", summary, "absent", "edera")
    if cluster.sandbox == "kubevirt":
        yield from _kubevirt(view)
    if cluster.platform != "openshift":
        yield from _driver_images(view)
        yield from _mixed_systems(view)


def _refuse_wrong_version(view: View) -> None:
    running = view.live.version
    stated = view.inventory.cluster.version if view.inventory.cluster else None
    if stated and numbers(running)[:2] != numbers(stated)[:2]:
        summary = f"the cluster runs {running}, not cluster.version {stated}: is it the right one?"
        raise Refusal("cluster.version", summary, running, stated)
    if view.cluster.has_gpu_cluster and numbers(running)[:3] < operator.FIRST_DRA_KUBERNETES:
        summary = f"DRA needs Kubernetes 1.34.2 or later, and the cluster runs {running}"
        raise Refusal("cluster.version", summary, running, "1.34.2")


def _kubevirt(view: View) -> Iterator[Finding]:
    kubevirt = view.live.kubevirt
    version = view.cluster.kubevirt.version
    gates = dig(kubevirt, "spec", "configuration", "developerConfiguration", "featureGates") or ()
    if not kubevirt:
        observed = "absent"
        summary = "KubeVirt is not installed: install v1.8.0 or later"
    elif version and numbers(version) < operator.FIRST_DRA_KUBEVIRT:
        observed = version
        summary = f"KubeVirt {version} has no DRA: upgrade it to v1.8.0 or later"
    elif "ImageVolume" in gates and numbers(view.live.version)[:2] == (1, 34):
        observed = "ImageVolume"
        summary = (
            "KubeVirt's ImageVolume gate stops VMs on Kubernetes 1.34: take it out of featureGates"
        )
    elif not is_ready(kubevirt, "Available"):
        observed = "not available"
        summary = "KubeVirt is not Available"
    else:
        return
    yield Finding("cluster.kubevirt", summary, observed, "available")


def _driver_images(view: View) -> Iterator[Finding]:
    section = values.for_operator(view.inventory, view.cluster).get("driver", {})
    if section.get("usePrecompiled"):
        return
    repository = section.get("repository", "nvcr.io/nvidia") + "/" + section.get("image", "driver")
    for pool in drivers.pools(view.inventory):
        tag = pool.tag(view.cluster)
        image = f"{repository}:{tag}"
        if tag and _is_absent(image):
            summary = f"the registry has no image {image}: choose a driver.version that it has"
            yield Finding("cluster.driver_image", summary, "absent", image, blocks=True)


def _mixed_systems(view: View) -> Iterator[Finding]:
    if len(drivers.pools(view.inventory)) != 1 or view.cluster.has_gpu_cluster:
        return
    items = [view.live.nodes.get(node.node_name) for node in view.inventory.serving]
    systems = {dig(item, "status", "nodeInfo", "osImage") for item in items} - {None, ""}
    # "Ubuntu 24.04.1 LTS" and "Ubuntu 24.04.3 LTS" take the same driver image.
    releases = {(name.split()[0], numbers(name)[:2]) for name in systems}
    if len(releases) > 1:
        summary = "a ClusterPolicy serves one OS, and the nodes have several: give each its `os`"
        yield Finding("cluster.mixed_os", summary, ", ".join(sorted(systems)), "one OS")
