"""The test pods of the platforms' guides, and which of them suit a node."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from provisioner.cluster.desired import edera
from provisioner.cluster.merge import Document
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.components.node import Node

UBUNTU = "docker.io/library/ubuntu:24.04"
CUDA = "docker.io/nvidia/cuda:13.0.3-base-ubuntu24.04"
SAMPLE = "nvcr.io/nvidia/k8s/cuda-sample:devicequery-cuda12.5.0-ubuntu22.04"
_ALL_GPUS = {"name": "NVIDIA_VISIBLE_DEVICES", "value": "all"}
_WITH_NVIDIA_SMI = {"name": "NVIDIA_DRIVER_CAPABILITIES", "value": "utility"}
_WRONG_GPU = "a pod does not get exactly the GPU that it asks for"


@dataclass(frozen=True)
class SmokeTest:
    """Unless it says otherwise, a test lists the GPUs and expects one."""

    name: str
    container: Document  # further fields of the pod's container
    image: str = UBUNTU
    script: str = "nvidia-smi -L"
    pattern: str = r"(?m)^GPU \d+:"  # what the output must have
    times: int | None = 1  # how often; None for at least once
    failure: str = _WRONG_GPU  # what it means if the test fails
    needs_claim: bool = False

    def is_passed_by(self, output: str) -> bool:
        matches = len(re.findall(self.pattern, output))
        return matches > 0 and self.times in (None, matches)


def tests_for(cluster: Cluster, node: Node, resources: Collection[str]) -> Iterator[SmokeTest]:
    """`resources` are the names of those that the Node advertises."""
    if node.toolkit.owner == "host" and cluster.sandbox == "none":
        yield SmokeTest(
            "runtime",
            {"env": [_ALL_GPUS, _WITH_NVIDIA_SMI], "securityContext": {"privileged": True}},
            times=node.gpus.count,
            failure="a privileged pod does not see every GPU",
        )
    if node.toolkit.refuse_env_requests:
        yield SmokeTest(
            "refusal",
            {"env": [_ALL_GPUS]},
            script="ls /dev/nvidia[0-9]* 2>/dev/null || echo no GPU",
            pattern="no GPU",
            failure="a pod gets GPUs by environment",
        )
    gpus = sorted(name for name in resources if name.startswith("nvidia.com/"))
    if cluster.uses_dra and cluster.sandbox == "none":
        yield SmokeTest("claim", {"resources": {"claims": [{"name": "gpu"}]}}, needs_claim=True)
    elif gpus:
        yield _allocation_test(cluster, gpus[0])
    shares = sorted(name for name in resources if name.startswith("kamiwaza.ai/"))
    if shares:
        yield SmokeTest(
            "share",
            {"env": [_WITH_NVIDIA_SMI], "resources": {"limits": {shares[0]: 1}}},
            script="ls /var/run/nvidia-container-devices | sed 's/^/mount /'; nvidia-smi -L",
            pattern=r"(?m)\Amount \d+\nGPU 0:.*\n?\Z",
            failure="a share does not come as one mount and one GPU",
        )


def _allocation_test(cluster: Cluster, resource: str) -> SmokeTest:
    container = {"resources": {"limits": {resource: 1}}}
    if cluster.platform == "mke":
        script = "/cuda-samples/sample | tail"
        return SmokeTest("sample", container, SAMPLE, script, pattern="Result = PASS")
    image = f"docker.io/{edera.CUDA_IMAGE}" if cluster.sandbox == "edera" else CUDA
    return SmokeTest("allocation", container, image)
