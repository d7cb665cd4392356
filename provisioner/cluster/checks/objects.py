"""Converge the manifests. In an object that exists, only our own settings change."""

from collections.abc import Iterator
from functools import partial

from provisioner.cluster import merge
from provisioner.cluster.client.fields import name_of
from provisioner.cluster.client.paths import path_of
from provisioner.cluster.client.record import remember
from provisioner.cluster.client.tools import Tools
from provisioner.cluster.desired import manifests
from provisioner.cluster.merge import Document, dig
from provisioner.cluster.steps import Phase, Step, View
from provisioner.model.finding import Disruption, Finding, Impact, Refusal

_PHASES = {
    "Namespace": Phase.NAMESPACES,
    **dict.fromkeys(("ConfigMap", "RuntimeClass"), Phase.FOUNDATIONS),
}
_IMMUTABLE = ("ResourceClaimTemplate", "RuntimeClass")
_RESTARTS_OPERANDS = ("ClusterPolicy", "NVIDIADriver")
# Only these are ever deleted, and only if they were made from here.
_PRUNED = ("configmaps", "nvidiadrivers", "resourceclaimtemplates")
_MADE_HERE = {"app.kubernetes.io/managed-by": "provisioner"}
_CRD = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/clusterpolicies.nvidia.com"


def assess(view: View) -> Iterator[Finding]:
    wanted = set()
    for ours in manifests.objects(view.inventory, view.cluster):
        if ours["kind"] == "KubeVirt":
            continue
        if ours["kind"] == "ClusterPolicy":
            ours = _openshift(view, ours)
        wanted.add(path_of(ours))
        yield from _converge(view, ours)
    if kubevirt := view.cluster.sandbox == "kubevirt" and view.live.kubevirt:
        gates, own = manifests.kubevirt_gates(view.cluster), kubevirt["metadata"]
        spec = {"configuration": {"developerConfiguration": gates}} if gates else {}
        yield from _converge(
            view, manifests.new("KubeVirt", own["name"], own["namespace"], spec=spec)
        )
    for path in view.live.record.keys() - wanted:
        if path.startswith("/") and path.split("/")[-2] in _PRUNED:
            yield from _prune(view, path)


def _converge(view: View, ours: Document) -> Iterator[Finding]:
    path, kind, tools = path_of(ours), ours["kind"], view.live.tools
    theirs, earlier, title = (
        view.live.get(path),
        view.live.record.get(path),
        f"{kind} {name_of(ours)}",
    )
    result = _merged(theirs, ours, earlier)
    if result == theirs:
        view.settled[path] = merge.shape(ours)
        return
    lines = merge.diff(theirs or {}, result, {"spec": view.cluster.operator.values})
    lines = [
        line for line in lines if theirs or not line[2:].startswith(("api", "kind", "metadata"))
    ]
    verb = "create" if not theirs else "replace" if kind in _IMMUTABLE else "update"
    phase = _PHASES.get(kind, Phase.RESOURCES)
    step = Step(f"{verb} {title}", phase, partial(_write, tools, ours, earlier), tuple(lines))
    restarts = (
        kind in _RESTARTS_OPERANDS if theirs else kind == "ClusterPolicy" and view.live.gpu_pods
    )
    restarts = restarts or (theirs and kind == "RuntimeClass")
    is_needed = kind == "ClusterPolicy" and not theirs and not view.live.serves_gpus
    yield Finding(
        "cluster.object",
        f"{title} {'differs from the inventory' if theirs else 'does not exist'}",
        "differs" if theirs else "absent",
        title,
        fix=step,
        disruption=Disruption.RESTART if restarts else Disruption.SAFE,
        impact=Impact.DOWN if is_needed else Impact.DRIFT,
    )


def _merged(theirs: Document | None, ours: Document, earlier: Document | None) -> Document:
    result: Document = merge.merged(theirs or {"metadata": {"labels": _MADE_HERE}}, ours, earlier)
    return result


def _write(tools: Tools, ours: Document, earlier: Document | None) -> None:
    path = path_of(ours)
    if ours["kind"] in _IMMUTABLE and (theirs := tools.get(path)):
        result = _merged(theirs, ours, earlier)
        kept = ("name", "namespace", "labels", "annotations")
        result["metadata"] = {k: v for k, v in result["metadata"].items() if k in kept}
        tools.delete(path)
        tools.create(result)
    else:
        tools.edit(path, lambda theirs: _merged(theirs, ours, earlier))


def _prune(view: View, path: str) -> Iterator[Finding]:
    theirs, tools = view.live.get(path), view.live.tools
    if not theirs or not _MADE_HERE.items() <= (dig(theirs, "metadata", "labels") or {}).items():
        view.settled[path] = None
        return

    def run() -> None:
        tools.delete(path)
        remember(tools, {path: None})

    title = f"{theirs['kind']} {name_of(theirs)}"
    # A driver's pods go with it, and may mount the ConfigMap.
    level = Disruption.SAFE if "claim" in path.split("/")[-2] else Disruption.RESTART
    step = Step(f"delete {title}", Phase.MIG, run)
    summary = f"{title} was made from an earlier inventory"
    yield Finding("cluster.object", summary, "present", f"no {title}", fix=step, disruption=level)


def _openshift(view: View, ours: Document) -> Document:
    """Our part of the ClusterPolicy, once it is proved that the cluster would keep all of it."""
    if not (definition := view.live.get(_CRD)):
        summary = "the GPU Operator is not installed: install it from OpenShift's catalog first"
        raise Refusal("cluster.no_operator", summary, "no ClusterPolicy CRD", "the Operator")
    schema = next(v for v in definition["spec"]["versions"] if v["name"] == "v1")["schema"]
    known = dig(schema, "openAPIV3Schema", "properties", "spec", "properties") or {}
    if "draDriver" in ours["spec"] and "draDriver" not in known:
        summary = (
            "this Operator's ClusterPolicy has no spec.draDriver, and would drop it and leave the "
            "GPUs with nothing to advertise them: use an Operator that has it, or the device plugin"
        )
        raise Refusal("cluster.no_dra", summary, "no spec.draDriver", "spec.draDriver")
    if "draDriver" in ours["spec"] and view.live.dra("deviceclasses") is None:
        raise Refusal("cluster.no_dra", "the cluster does not serve DeviceClass", "no API", "DRA")
    if theirs := next(iter(view.live.cluster_policies), None):
        # The required sections are there already, and are not ours to take out again.
        spec = {name: section for name, section in ours["spec"].items() if section}
        ours = manifests.new("ClusterPolicy", theirs["metadata"]["name"], spec=spec)
    result = _merged(theirs, ours, view.live.record.get(path_of(ours)))["spec"]
    gpus, domains = (dig(result, "draDriver", n, "enabled") for n in ("gpus", "computeDomains"))
    for name, clashes in (("devicePlugin", gpus), ("sandboxWorkloads", gpus or domains)):
        if clashes and dig(result, name, "enabled"):
            summary = f"the ClusterPolicy would have both {name} and draDriver on: turn one off"
            raise Refusal(
                "cluster.policy_conflict", summary, f"{name} and draDriver", "one of them"
            )
    return ours
