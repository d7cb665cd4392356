"""Run the platforms' test pods on a node. Whatever happens, they are removed."""

import re
import secrets
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field

from provisioner.cluster.checks import symptoms
from provisioner.cluster.client.errors import ClusterError, Reason
from provisioner.cluster.client.fields import advertised
from provisioner.cluster.client.paths import path_of
from provisioner.cluster.client.tools import Tools
from provisioner.cluster.desired import manifests
from provisioner.cluster.desired.values import mirrored
from provisioner.cluster.merge import Document, dig
from provisioner.cluster.steps import View, poll
from provisioner.components.node import Node
from provisioner.model.finding import Finding, Impact
from provisioner.model.values import seconds

UBUNTU = "docker.io/library/ubuntu:24.04"
CUDA = "docker.io/nvidia/cuda:13.0.3-base-ubuntu24.04"
SAMPLE = "nvcr.io/nvidia/k8s/cuda-sample:devicequery-cuda12.5.0-ubuntu22.04"
_ALL = {"name": "NVIDIA_VISIBLE_DEVICES", "value": "all"}
_UTILITY = {"name": "NVIDIA_DRIVER_CAPABILITIES", "value": "utility"}
_GPU = r"(?m)^GPU \d+:"


@dataclass(frozen=True)
class Test:
    name: str
    image: str
    script: str
    sign: str  # in the output
    times: int | None  # how often; None for at least once
    fault: str
    container: Document = field(default_factory=dict)
    claims: bool = False


def tests(view: View, node: Node, item: Document) -> Iterator[Test]:
    cluster, found = view.cluster, advertised(item)
    resource = min((name for name in found if name.startswith("nvidia.com/")), default=None)
    one = {"resources": {"limits": {resource: 1}}}
    wrong = "a pod does not get exactly the GPU that it asks for"
    if node.toolkit.owner == "host" and cluster.sandbox == "none":
        own = {"env": [_ALL, _UTILITY], "securityContext": {"privileged": True}}
        fault = "a privileged pod does not see every GPU"
        yield Test("runtime", UBUNTU, "nvidia-smi -L", _GPU, node.gpus.count, fault, own)
    if node.toolkit.refuse_env_requests:
        script = "ls /dev/nvidia[0-9]* 2>/dev/null || echo no GPU"
        fault = "a pod gets GPUs by environment"
        yield Test("refusal", UBUNTU, script, "no GPU", 1, fault, {"env": [_ALL]})
    if cluster.uses_dra and cluster.sandbox == "none":
        own = {"resources": {"claims": [{"name": "gpu"}]}}
        yield Test("claim", UBUNTU, "nvidia-smi -L", _GPU, 1, wrong, own, claims=True)
    elif resource and cluster.platform == "mke":
        yield Test("sample", SAMPLE, "/cuda-samples/sample | tail", "Result = PASS", 1, wrong, one)
    elif resource:
        image = f"docker.io/{manifests.EDERA_IMAGE}" if cluster.sandbox == "edera" else CUDA
        yield Test("allocation", image, "nvidia-smi -L", _GPU, 1, wrong, one)
    if share := min((name for name in found if name.startswith("kamiwaza.ai/")), default=None):
        script = "ls /var/run/nvidia-container-devices | sed 's/^/mount /'; nvidia-smi -L"
        own = {"env": [_UTILITY], "resources": {"limits": {share: 1}}}
        sign, fault = (
            r"(?m)\Amount \d+\nGPU 0:.*\n?\Z",
            "a share does not come as one mount and one GPU",
        )
        yield Test("share", UBUNTU, script, sign, 1, fault, own)


def run(view: View, node: Node, item: Document) -> Iterator[Finding]:
    if not (planned := list(tests(view, node, item))):
        # Under KubeVirt, a container's claim could take a GPU that a VM has.
        yield Finding(
            "node.smoke", "no test pod is safe or possible here", "not run", "", "warning"
        )
    for test in planned:
        with ExitStack() as cleanup:
            said, finished = _execute(view, item, test, cleanup)
        seen = len(re.findall(test.sign, said))
        if not finished:
            summary = f"the {test.name} test did not run: {symptoms.explain(said) or said}"
            # Other pods may simply have had every GPU.
            yield Finding("node.smoke", summary, "not run", "passed", impact=Impact.AT_RISK)
        elif not seen or test.times not in (None, seen):
            cause = symptoms.explain(said) or said.strip()[-300:]
            yield Finding("node.smoke", f"{test.fault}: {cause}", "failed", "passed")


def _make(tools: Tools, item: Document, cleanup: ExitStack) -> None:
    # First, in case the object is made and the answer lost.
    cleanup.callback(tools.delete, path_of(item))
    tools.create(item)


def _execute(view: View, item: Document, test: Test, cleanup: ExitStack) -> tuple[str, bool]:
    """What the pod said, or else why it did not run."""
    tools, name = view.live.tools, f"provisioner-smoke-{test.name}-{secrets.token_hex(3)}"
    limit = seconds(view.cluster.timeout)

    def start(namespace: str) -> Document:
        if test.claims:
            request = {"name": "gpu", "exactly": {"deviceClassName": "gpu.nvidia.com"}}
            spec = {"spec": {"devices": {"requests": [request]}}}
            _make(
                tools, manifests.new("ResourceClaimTemplate", name, namespace, spec=spec), cleanup
            )
        _make(tools, pod := _pod(view, item, test, name, namespace), cleanup)
        return pod

    try:
        pod = start(view.cluster.smoke.namespace)
    except ClusterError as error:
        if error.reason is not Reason.POD_SECURITY:
            return str(error), False
        labels = {"labels": manifests.PRIVILEGED}
        _make(tools, manifests.new("Namespace", name, metadata=labels), cleanup)
        poll(lambda: tools.get(f"/api/v1/namespaces/{name}/serviceaccounts/default"), min(limit, 5))
        pod = start(name)
    poll(lambda: dig(tools.get(path_of(pod)), "status", "phase") in ("Succeeded", "Failed"), limit)
    pod = tools.get(path_of(pod)) or {}
    for status in dig(pod, "status", "containerStatuses") or ():
        if ended := dig(status, "state", "terminated"):
            return ended.get("message", ""), True
    return "; ".join(symptoms.complaints(pod)) or "it did not end within cluster.timeout", False


def _pod(view: View, item: Document, test: Test, name: str, namespace: str) -> Document:
    cluster, is_edera = view.cluster, view.cluster.sandbox == "edera"
    container = {
        "name": "test",
        "image": mirrored(test.image, cluster.smoke.registry),
        # The status carries this file, so no access to the kubelet's logs is needed.
        "command": ["sh", "-c", f"({test.script}) > /dev/termination-log 2>&1"],
        **test.container,
    }
    here = {"key": "metadata.name", "operator": "In", "values": [item["metadata"]["name"]]}
    terms = {"nodeSelectorTerms": [{"matchFields": [here]}]}
    spec: Document = {
        "restartPolicy": "Never",
        "activeDeadlineSeconds": seconds(cluster.timeout),
        "terminationGracePeriodSeconds": 0,
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}},
        "tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists"}],
        "containers": [container],
    }
    if test.claims:
        spec["resourceClaims"] = [{"name": "gpu", "resourceClaimTemplateName": name}]
    elif cluster.platform == "kubernetes":
        spec["runtimeClassName"] = "edera" if is_edera else "nvidia"
    metadata = {"annotations": manifests.EDERA_ZONE} if is_edera else {}
    return manifests.new("Pod", name, namespace, metadata=metadata, spec=spec)
