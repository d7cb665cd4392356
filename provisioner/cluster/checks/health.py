"""Whether the installed Operator works. Only the Operator, or a person, can mend these."""

from collections.abc import Iterator

from provisioner.cluster.checks import environment, releases
from provisioner.cluster.client.fields import conditions_of
from provisioner.cluster.desired import values
from provisioner.cluster.merge import Document, dig, leaves
from provisioner.cluster.steps import View
from provisioner.components.kubernetes.settings import Cluster
from provisioner.model.finding import Finding

_DRA_BINDING = "nvidia-dra-driver-openshift-privileged-role-binding-kubeletplugin"
_COMPUTE_DOMAIN_BINDING = "compute-domain-daemon-openshift-anyuid-role-binding"


def policy(view: View) -> Document | None:
    """The object that configures the Operator: its GPUCluster, or its ClusterPolicy."""
    found = view.live.gpu_clusters if view.cluster.has_gpu_cluster else view.live.cluster_policies
    return found[0] if found else None


def assess(view: View) -> Iterator[Finding]:
    yield from _policy_state(view)
    yield from _driver_states(view)
    yield from _policy_edits(view)
    if classes := _wanted_device_classes(view.cluster):
        yield from _device_classes(view, classes)
        if view.cluster.platform == "openshift":
            yield from _role_bindings(view)
    if view.cluster.platform == "mke":
        yield from _runtime_classes(view)
    yield from _plugin_strategy(view)


def _policy_kind(cluster: Cluster) -> str:
    return "GPUCluster" if cluster.has_gpu_cluster else "ClusterPolicy"


def _policy_state(view: View) -> Iterator[Finding]:
    item = policy(view)
    state = "absent"
    if item:
        state = dig(item, "status", "state") or "without a state"
    if state == "ready":
        return
    if state == "notReady" and view.cluster.sandbox == "edera":
        # Edera's GPUs are bound to no driver, so the Operator's validator always fails.
        return
    summary = f"the {_policy_kind(view.cluster)} is {state}"
    messages = [c["message"] for c in conditions_of(item) if c.get("message")]
    if messages:
        summary += f": {messages[0]}"
    yield Finding("cluster.policy", summary, state, "ready")


def _driver_states(view: View) -> Iterator[Finding]:
    drivers = view.live.items("/apis/nvidia.com/v1alpha1/nvidiadrivers")
    unready = [d["metadata"]["name"] for d in drivers if dig(d, "status", "state") != "ready"]
    if unready:
        names = ", ".join(unready)
        yield Finding("cluster.policy", f"the NVIDIADriver {names} is not ready", names, "ready")


def _policy_edits(view: View) -> Iterator[Finding]:
    """Helm compares values only with its own record, and so would not notice a direct edit."""
    actual = dict(leaves(dig(policy(view), "spec") or {}))
    wanted = leaves(values.derived(view.inventory, view.cluster))
    edited = [".".join(path) for path, value in wanted if path in actual and actual[path] != value]
    if edited and releases.is_operator_settled(view):
        names = ", ".join(edited)
        kind = _policy_kind(view.cluster)
        summary = f"someone has changed {names} in the {kind} without Helm: change it back"
        yield Finding("cluster.policy_edited", summary, names, "the release's values")


def _wanted_device_classes(cluster: Cluster) -> list[str]:
    classes = []
    if cluster.uses_dra:
        classes.append("gpu.nvidia.com")
    if cluster.sandbox == "kubevirt":
        classes.append("vfio.gpu.nvidia.com")
    if cluster.compute_domains:
        classes.append("compute-domain-daemon.nvidia.com")
    return classes


def _device_classes(view: View, wanted: list[str]) -> Iterator[Finding]:
    present = {item["metadata"]["name"] for item in view.live.dra("deviceclasses") or ()}
    absent = ", ".join(name for name in wanted if name not in present)
    if absent:
        summary = (
            f"the DeviceClass {absent} does not exist: see the DRA driver's pods and its gates"
        )
        yield Finding("cluster.device_class", summary, "absent", absent)


def _role_bindings(view: View) -> Iterator[Finding]:
    names = [_DRA_BINDING]
    if view.cluster.compute_domains:
        names.append(_COMPUTE_DOMAIN_BINDING)
    for name in names:
        if not view.live.get(f"/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/{name}"):
            summary = f"the Operator has not made {name}: see its log, and add none by hand"
            yield Finding("cluster.role_binding", summary, "absent", name)


def _runtime_classes(view: View) -> Iterator[Finding]:
    used = {
        dig(daemon_set, "spec", "template", "spec", "runtimeClassName")
        for daemon_set in view.live.daemon_sets.values()
    }
    wrong = ", ".join(sorted(used - {None, "docker"}))
    if wrong:
        summary = f"the operands ask for the RuntimeClass {wrong}, which cri-dockerd refuses"
        yield Finding("cluster.runtime_class", summary, wrong, "docker")


def _plugin_strategy(view: View) -> Iterator[Finding]:
    plugin = view.live.daemon_sets.get(environment.PLUGIN)
    nodes_refuse = any(node.toolkit.refuse_env_requests for node in view.inventory.serving)
    if nodes_refuse and plugin and environment.passes_gpus_by_environment(plugin):
        summary = "the device plugin passes GPUs by environment, which the nodes are to refuse"
        yield Finding("cluster.plugin_strategy", summary, "envvar", "CDI or volume-mounts")
