"""The cluster as a whole: what only the Operator, or a person, can put right."""

from collections.abc import Iterator
from functools import cache

from provisioner.catalog import operator
from provisioner.cluster.checks import environment
from provisioner.cluster.client.fields import is_ready
from provisioner.cluster.desired import drivers, images, values
from provisioner.cluster.merge import Document, dig, leaves
from provisioner.cluster.steps import View
from provisioner.model.finding import Finding, Refusal
from provisioner.packaging.versions import numbers

_BINDINGS = (
    "nvidia-dra-driver-openshift-privileged-role-binding-kubeletplugin",
    "compute-domain-daemon-openshift-anyuid-role-binding",
)
_is_absent = cache(images.is_absent)


def prerequisites(view: View) -> Iterator[Finding]:
    """What is worth knowing before anything is installed."""
    cluster, live = view.cluster, view.live
    stated = view.inventory.cluster and view.inventory.cluster.version
    if stated and numbers(live.version)[:2] != numbers(stated)[:2]:
        summary = (
            f"the cluster runs {live.version}, not cluster.version {stated}: is it the right one?"
        )
        raise Refusal("cluster.version", summary, live.version, stated)
    if cluster.has_gpu_cluster and numbers(live.version)[:3] < operator.FIRST_DRA_KUBERNETES:
        summary = f"DRA needs Kubernetes 1.34.2 or later, and the cluster runs {live.version}"
        raise Refusal("cluster.version", summary, live.version, "1.34.2")
    for name in cluster.operator.pull_secrets:
        if not live.get(f"/api/v1/namespaces/{cluster.namespace}/secrets/{name}"):
            summary = (
                f"the pull Secret {name} is not in the namespace {cluster.namespace}: create it"
            )
            yield Finding("cluster.pull_secret", summary, "absent", name)
    if cluster.sandbox == "edera" and not live.get("/apis/node.k8s.io/v1/runtimeclasses/edera"):
        summary = "the RuntimeClass edera does not exist: install Edera's runtime first"
        yield Finding("cluster.runtime_class", summary, "absent", "edera")
    if cluster.sandbox == "kubevirt":
        yield from _kubevirt(view)
    if cluster.platform != "openshift":
        yield from _drivers(view)


def _kubevirt(view: View) -> Iterator[Finding]:
    kubevirt, version = view.live.kubevirt, view.cluster.kubevirt.version or ""
    gates = dig(kubevirt, "spec", "configuration", "developerConfiguration", "featureGates") or ()
    if not kubevirt:
        observed, summary = "absent", "KubeVirt is not installed: install v1.8.0 or later"
    elif version and numbers(version) < operator.FIRST_DRA_KUBEVIRT:
        observed, summary = version, f"KubeVirt {version} has no DRA: upgrade it to v1.8.0 or later"
    elif "ImageVolume" in gates and numbers(view.live.version)[:2] == (1, 34):
        observed = "ImageVolume"
        summary = (
            "KubeVirt's ImageVolume gate stops VMs on Kubernetes 1.34: take it out of featureGates"
        )
    elif not is_ready(kubevirt, "Available"):
        observed, summary = "not available", "KubeVirt is not Available"
    else:
        return
    yield Finding("cluster.kubevirt", summary, observed, "available")


def _drivers(view: View) -> Iterator[Finding]:
    cluster, pools = view.cluster, drivers.pools(view.inventory)
    own = values.for_operator(view.inventory, cluster).get("driver", {})
    repository = own.get("repository", "nvcr.io/nvidia") + "/" + own.get("image", "driver")
    for tag in filter(None, (pool.tag(cluster) for pool in pools)):
        if not own.get("usePrecompiled") and _is_absent(image := f"{repository}:{tag}"):
            summary = f"the registry has no image {image}: choose a driver.version that it has"
            yield Finding("cluster.driver_image", summary, "absent", image, blocks=True)
    if len(pools) == 1 and not cluster.has_gpu_cluster:
        items = [view.live.nodes.get(node.node_name) for node in view.inventory.serving]
        found = {dig(item, "status", "nodeInfo", "osImage") for item in items} - {None, ""}
        if len({(name.split()[0], numbers(name)[:2]) for name in found}) > 1:
            summary = (
                "a ClusterPolicy serves one OS, and the nodes have several: give each its `os`"
            )
            yield Finding("cluster.mixed_os", summary, ", ".join(sorted(found)), "one OS")


def policy(view: View) -> Document | None:
    found = view.live.gpu_clusters if view.cluster.has_gpu_cluster else view.live.cluster_policies
    return next(iter(found), None)


def assess(view: View) -> Iterator[Finding]:
    """Once the Operator is there."""
    cluster, live = view.cluster, view.live
    yield from _policy(view)
    classes = ["gpu.nvidia.com"] * cluster.uses_dra
    classes += ["vfio.gpu.nvidia.com"] * (cluster.sandbox == "kubevirt")
    classes += ["compute-domain-daemon.nvidia.com"] * bool(cluster.compute_domains)
    present = [c["metadata"]["name"] for c in live.dra("deviceclasses") or ()] if classes else []
    if absent := ", ".join(name for name in classes if name not in present):
        summary = (
            f"the DeviceClass {absent} does not exist: see the DRA driver's pods and its gates"
        )
        yield Finding("cluster.device_class", summary, "absent", absent)
    if cluster.platform == "openshift" and classes:
        for name in _BINDINGS[: 1 + bool(cluster.compute_domains)]:
            if not live.get(f"/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/{name}"):
                summary = f"the Operator has not made {name}: see its log, and add none by hand"
                yield Finding("cluster.role_binding", summary, "absent", name)
    if cluster.platform == "mke":
        used = {
            dig(d, "spec", "template", "spec", "runtimeClassName")
            for d in live.daemon_sets.values()
        }
        if wrong := ", ".join(sorted(used - {None, "docker"})):
            summary = f"the operands ask for the RuntimeClass {wrong}, which cri-dockerd refuses"
            yield Finding("cluster.runtime_class", summary, wrong, "docker")
    plugin = live.daemon_sets.get(environment.PLUGIN)
    refuses = any(node.toolkit.refuse_env_requests for node in view.inventory.serving)
    if refuses and plugin and environment.by_environment(plugin):
        summary = "the device plugin passes GPUs by environment, which the nodes are to refuse"
        yield Finding("cluster.plugin_strategy", summary, "envvar", "CDI or volume-mounts")


def _policy(view: View) -> Iterator[Finding]:
    cluster, item = view.cluster, policy(view)
    kind = "GPUCluster" if cluster.has_gpu_cluster else "ClusterPolicy"
    state = dig(item, "status", "state") or ("without a state" if item else "absent")
    # Edera's GPUs are bound to nothing, which the Operator's validator holds against them.
    if state != "ready" and (state, cluster.sandbox) != ("notReady", "edera"):
        notes = [c.get("message") for c in dig(item, "status", "conditions") or ()]
        summary = ": ".join([f"the {kind} is {state}", *filter(None, notes)][:2])
        yield Finding("cluster.policy", summary, state, "ready")
    own = view.live.items("/apis/nvidia.com/v1alpha1/nvidiadrivers")
    if late := ", ".join(
        d["metadata"]["name"] for d in own if dig(d, "status", "state") != "ready"
    ):
        yield Finding("cluster.policy", f"the NVIDIADriver {late} is not ready", late, "ready")
    # Helm compares its own record, and so would not notice.
    actual = dict(leaves(dig(item, "spec") or {}))
    wanted = leaves(values.derived(view.inventory, cluster))
    edited = [".".join(path) for path, value in wanted if actual.get(path, value) != value]
    if edited and "release/gpu-operator" in view.settled:
        names = ", ".join(edited)
        summary = f"someone has changed {names} in the {kind}, past Helm: change it back"
        yield Finding("cluster.policy_edited", summary, names, "the release's values")
