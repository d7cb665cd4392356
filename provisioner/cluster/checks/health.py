"""Whether the installed Operator works. Only the Operator, or a person, can mend these."""

from collections.abc import Iterator
from dataclasses import replace

from provisioner.catalog import operator
from provisioner.cluster.checks import environment
from provisioner.cluster.client.drivers import NVIDIA_DRIVERS, Driver, has_gpu
from provisioner.cluster.client.fields import conditions_of, is_ready
from provisioner.cluster.merge import Document, dig
from provisioner.cluster.steps import View
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.inventory.names import compress
from provisioner.model.finding import Finding, Trait

_DRA_BINDING = "nvidia-dra-driver-openshift-privileged-role-binding-kubeletplugin"
_COMPUTE_DOMAIN_BINDING = "compute-domain-daemon-openshift-anyuid-role-binding"
# By the reason of a ClusterPolicy's Ready condition.
_NOTHING_DEPLOYED = {
    "NFDLabelsMissing": "no Node has the labels of Node Feature Discovery, so install that",
    "NoGPUNodes": "Node Feature Discovery has found no Node with an NVIDIA GPU",
}


def assess(view: View) -> Iterator[Finding]:
    if fault := operator_fault(view):
        yield fault
    yield from _policy_state(view)
    yield from _driver_states(view)
    yield from _nodes_without_a_driver(view)
    if classes := _wanted_device_classes(view.cluster):
        yield from _device_classes(view, classes)
        if view.cluster.platform == "openshift" and not view.cluster.has_gpu_cluster:
            yield from _role_bindings(view)
    if view.cluster.platform == "mke":
        yield from _runtime_classes(view)
    yield from _plugin_strategy(view)


def is_rolled_out(deployment: Document | None) -> bool:
    """Whether the Operator runs, and no pod of an earlier version is left."""
    status = dig(deployment, "status") or {}
    is_current = status.get("observedGeneration", 0) >= (
        dig(deployment, "metadata", "generation") or 0
    )
    has_old_pods = status.get("replicas", 0) > status.get("updatedReplicas", 0)
    return bool(status.get("availableReplicas")) and is_current and not has_old_pods


def operator_fault(view: View) -> Finding | None:
    """A policy's state is only the Operator's last word, and outlasts it."""
    deployment = view.live.operator
    if is_rolled_out(deployment):
        return None
    passing: tuple[Trait, ...] = (Trait.TRANSIENT,)
    if not deployment:
        observed, passing = "absent", ()
    elif deployment["spec"].get("replicas") == 0:
        observed, passing = "scaled to 0", ()
    elif dig(deployment, "status", "availableReplicas"):
        observed = "half updated"
    else:
        observed = "not available"
    summary = f"the Operator's Deployment {view.cluster.namespace}/gpu-operator is {observed}"
    return Finding("cluster.operator", summary, observed, "available", extra_traits=passing)


def operator_obstacle(view: View) -> Finding | None:
    """Why nothing can be left to the Operator now, if it cannot."""
    fault = operator_fault(view)
    return replace(fault, summary=f"it waits, since {fault.summary}", waits=True) if fault else None


def _policy_state(view: View) -> Iterator[Finding]:
    item = view.policy
    state = "absent"
    if item:
        state = dig(item, "status", "state") or "without a state"
    if state == "ready":
        yield from _ready_for_nothing(view)
        return
    if state == "notReady" and view.cluster.sandbox == "edera":
        # Edera's GPUs are bound to no driver, so the Operator's validator always fails.
        return
    lacks_only_driver = _first_message(item).endswith("[state-driver]")
    if lacks_only_driver and _is_only_outdated(view, view.drivers.of_chart):
        return
    summary = f"the {view.policy_kind} is {state}{_first_message(item)}"
    yield Finding("cluster.policy", summary, state, "ready")


def _is_only_outdated(view: View, driver: Driver | None) -> bool:
    """The Operator calls such a driver not ready. Each of those Nodes has a finding of its own."""
    if not driver or view.cluster.platform == "openshift":
        return False
    has_old_pods = bool(driver.nodes & view.drivers.outdated)
    return has_old_pods and all(map(view.drivers.is_ready_on, driver.nodes))


def _first_message(item: Document | None) -> str:
    messages = [c["message"] for c in conditions_of(item) if c.get("message")]
    return f": {messages[0]}" if messages else ""


def _ready_for_nothing(view: View) -> Iterator[Finding]:
    """The Operator also says `ready` when it has found nothing to do."""
    reasons = [c.get("reason") for c in conditions_of(view.policy) if c["status"] == "True"]
    reason = next((each for each in reasons if each in _NOTHING_DEPLOYED), None)
    if reason:
        summary = f"the Operator has deployed nothing: {_NOTHING_DEPLOYED[reason]}"
        yield Finding("cluster.policy", summary, reason, "Reconciled")
    elif not view.inventory.serving and not view.live.serves_gpus:
        # With no node in the inventory, nothing else would show it.
        summary = f"the {view.policy_kind} is ready, but no Node offers a GPU"
        if not any(map(has_gpu, view.live.nodes.values())):
            summary += ": see whether Node Feature Discovery is installed, and finds any"
        yield Finding("cluster.policy", summary, "no GPU", "1 or more")


def _driver_states(view: View) -> Iterator[Finding]:
    for name, item in view.live.by_name(NVIDIA_DRIVERS).items():
        driver = view.drivers.by_name[name]
        # Before v26.7, the state can stay `ready` after an error.
        says_ready = dig(item, "status", "state") == "ready" and not is_ready(item, "Error")
        is_in_order = says_ready or _is_only_outdated(view, driver)
        if driver.nodes and not is_in_order:
            summary = f"the NVIDIADriver {name} is not ready{_first_message(item)}"
            yield Finding("cluster.policy", summary, name, "ready")


def _nodes_without_a_driver(view: View) -> Iterator[Finding]:
    """Our NVIDIADrivers serve only the inventory's nodes."""
    if not (view.drivers.uses_nvidia_drivers and view.wanted.arrangement.named):
        return
    unserved = [name for name in view.wanted.unlisted_gpu_nodes if not view.drivers.serving(name)]
    if unserved:
        names = compress(unserved)
        summary = f"no driver is for {names}: add each to the inventory, or exclude it there"
        yield Finding("cluster.unlisted_node", summary, names, "none", severity="warning")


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
    plugin = view.live.daemon_sets.get(operator.DEVICE_PLUGIN)
    nodes_refuse = any(node.toolkit.refuse_env_requests for node in view.inventory.serving)
    if nodes_refuse and plugin and environment.passes_gpus_by_environment(view.live, plugin):
        summary = "the device plugin passes GPUs by environment, which the nodes are to refuse"
        yield Finding("cluster.plugin_strategy", summary, "envvar", "CDI or volume-mounts")
