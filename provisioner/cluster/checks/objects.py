"""Converge the manifests. In an object that exists, only our own settings change.

`ours` is a manifest, `theirs` is the object in the cluster, and `earlier` is the shape of what we
set in it last time.
"""

from collections.abc import Iterator
from functools import partial

from provisioner.cluster import merge
from provisioner.cluster.checks import openshift
from provisioner.cluster.client.fields import labels_of, name_of
from provisioner.cluster.client.paths import path_of
from provisioner.cluster.client.record import remember
from provisioner.cluster.client.tools import Tools
from provisioner.cluster.desired import kubevirt, manifests
from provisioner.cluster.merge import Document
from provisioner.cluster.steps import Phase, Step, View
from provisioner.model.finding import Disruption, Finding, Impact

_PHASES = {
    "Namespace": Phase.NAMESPACES,
    "ConfigMap": Phase.FOUNDATIONS,
    "RuntimeClass": Phase.FOUNDATIONS,
}
_IMMUTABLE = ("ResourceClaimTemplate", "RuntimeClass")
_DISRUPTIVE_TO_CHANGE = ("ClusterPolicy", "NVIDIADriver", "RuntimeClass")
# Only objects in these collections are ever deleted, and only if we made them.
_DISRUPTION_OF_DELETING = {
    "nvidiadrivers": Disruption.RESTART,  # its pods go with it
    "configmaps": Disruption.RESTART,  # a driver's pods may mount it
    "resourceclaimtemplates": Disruption.SAFE,
}
_MANAGED_BY = "app.kubernetes.io/managed-by"


def assess(view: View) -> Iterator[Finding]:
    wanted_paths = set()
    for ours in manifests.objects(view.inventory, view.cluster):
        if ours["kind"] == "KubeVirt":
            continue  # We never create it. The one that exists is dealt with below.
        if ours["kind"] == "ClusterPolicy":
            ours = openshift.our_part_of_policy(view, ours)
        wanted_paths.add(path_of(ours))
        yield from _converge(view, ours)
    if view.cluster.sandbox == "kubevirt" and view.live.kubevirt:
        metadata = view.live.kubevirt["metadata"]
        spec = kubevirt.spec(view.cluster)
        ours = manifests.new("KubeVirt", metadata["name"], metadata["namespace"], spec=spec)
        yield from _converge(view, ours)
    for key in view.live.record.keys() - wanted_paths:
        if key.startswith("/"):
            yield from _prune(view, key)


def _converge(view: View, ours: Document) -> Iterator[Finding]:
    path = path_of(ours)
    theirs = view.live.get(path)
    earlier = view.live.record.get(path)
    result = _merged(theirs, ours, earlier)
    if result == theirs:
        view.settled[path] = merge.shape(ours)
        return

    kind = ours["kind"]
    title = f"{kind} {name_of(ours)}"
    phase = _PHASES.get(kind, Phase.RESOURCES)
    run = partial(_write, view.live.tools, ours, earlier)
    private = {"spec": view.cluster.operator.values}
    if theirs:
        verb = "replace" if kind in _IMMUTABLE else "update"
        yield Finding(
            "cluster.object",
            f"{title} differs from the inventory",
            "differs",
            title,
            fix=Step(f"{verb} {title}", phase, run, tuple(merge.diff(theirs, result, private))),
            disruption=Disruption.RESTART if kind in _DISRUPTIVE_TO_CHANGE else Disruption.SAFE,
            impact=Impact.DRIFT,
        )
        return
    body = {key: result[key] for key in result.keys() - {"apiVersion", "kind", "metadata"}}
    is_policy = kind == "ClusterPolicy"
    yield Finding(
        "cluster.object",
        f"{title} does not exist",
        "absent",
        title,
        fix=Step(f"create {title}", phase, run, tuple(merge.diff({}, body, private))),
        disruption=Disruption.RESTART if is_policy and view.live.gpu_pods else Disruption.SAFE,
        impact=Impact.DOWN if is_policy and not view.live.serves_gpus else Impact.DRIFT,
    )


def _merged(theirs: Document | None, ours: Document, earlier: Document | None) -> Document:
    new_object = {"metadata": {"labels": {_MANAGED_BY: "provisioner"}}}
    result: Document = merge.merged(theirs or new_object, ours, earlier)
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
    """For an object that is in the record, and that the inventory no longer implies."""
    collection = path.split("/")[-2]
    if collection not in _DISRUPTION_OF_DELETING:
        return
    theirs = view.live.get(path)
    if labels_of(theirs).get(_MANAGED_BY) != "provisioner":
        # It is gone, or someone else made it. Either way it only leaves the record.
        view.settled[path] = None
        return

    def run() -> None:
        view.live.tools.delete(path)
        remember(view.live.tools, {path: None})

    title = f"{theirs['kind']} {name_of(theirs)}"
    yield Finding(
        "cluster.object",
        f"{title} was made from an earlier inventory",
        "present",
        f"no {title}",
        fix=Step(f"delete {title}", Phase.MIG, run),
        disruption=_DISRUPTION_OF_DELETING[collection],
    )
