"""OpenShift's catalog installs the Operator, so there we manage only part of its ClusterPolicy."""

from provisioner.cluster import merge
from provisioner.cluster.client.paths import path_of
from provisioner.cluster.desired import manifests
from provisioner.cluster.merge import Document, dig
from provisioner.cluster.steps import View
from provisioner.model.finding import Refusal

_CRD = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/clusterpolicies.nvidia.com"


def our_part_of_policy(view: View, ours: Document) -> Document:
    """What to merge into the ClusterPolicy. Raises Refusal if the result could not work."""
    _refuse_unless_supported(view, ours["spec"])
    theirs: Document = {}
    if view.live.cluster_policies:
        theirs = view.live.cluster_policies[0]
        # The empty sections are only there because a new policy requires them. In a policy that
        # exists, they are not ours to take out again.
        spec = {name: section for name, section in ours["spec"].items() if section}
        ours = manifests.new("ClusterPolicy", theirs["metadata"]["name"], spec=spec)
    result = merge.merged(theirs, ours, view.live.record.get(path_of(ours)))
    _refuse_conflicts(result["spec"])
    return ours


def _refuse_unless_supported(view: View, spec: Document) -> None:
    definition = view.live.get(_CRD)
    if not definition:
        summary = "the GPU Operator is not installed: install it from OpenShift's catalog first"
        raise Refusal("cluster.no_operator", summary, "no ClusterPolicy CRD", "the Operator")
    if "draDriver" not in spec:
        return
    schema = next(v for v in definition["spec"]["versions"] if v["name"] == "v1")["schema"]
    known_sections = dig(schema, "openAPIV3Schema", "properties", "spec", "properties") or {}
    if "draDriver" not in known_sections:
        summary = (
            "this Operator's ClusterPolicy has no spec.draDriver, and would drop it and leave the "
            "GPUs with nothing to advertise them: use an Operator that has it, or the device plugin"
        )
        raise Refusal("cluster.no_dra", summary, "no spec.draDriver", "spec.draDriver")
    if view.live.dra("deviceclasses") is None:
        raise Refusal("cluster.no_dra", "the cluster does not serve DeviceClass", "no API", "DRA")


def _refuse_conflicts(spec: Document) -> None:
    dra_has_gpus = dig(spec, "draDriver", "gpus", "enabled")
    dra_has_domains = dig(spec, "draDriver", "computeDomains", "enabled")
    if dra_has_gpus and dig(spec, "devicePlugin", "enabled"):
        other = "devicePlugin"
    elif (dra_has_gpus or dra_has_domains) and dig(spec, "sandboxWorkloads", "enabled"):
        other = "sandboxWorkloads"
    else:
        return
    summary = f"the ClusterPolicy would have both {other} and draDriver on: turn one off"
    raise Refusal("cluster.policy_conflict", summary, f"{other} and draDriver", "one of them")
