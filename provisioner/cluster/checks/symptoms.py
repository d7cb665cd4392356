"""From a pod that is stuck to the reason, as the platforms' guides give it."""

import re
from collections import defaultdict
from collections.abc import Iterator

from provisioner.cluster.client.errors import ClusterError
from provisioner.cluster.client.fields import is_ready, labels_of, name_of, uses_gpus
from provisioner.cluster.merge import Document, dig
from provisioner.cluster.steps import View
from provisioner.model.finding import Finding

_CAUSES = {
    r'RuntimeHandler "[\w-]+" not supported': (
        "cri-dockerd refuses that handler: set cluster.platform: mke, apply, then delete the pod"
    ),
    r'no runtime for "nvidia"': "containerd has no nvidia runtime: run `provisioner apply`",
    r"redhat\.repo is not a file": "the node is not registered with Red Hat: give `rhel` and apply",
    r"Could not resolve Linux kernel version|Unable to find a match: kernel-": (
        "the driver container finds no kernel headers: `provisioner check` says what to do"
    ),
    r"must not contain dots": "the name of the repository ConfigMap has a dot",
    r"manifest unknown|ErrImagePull|ImagePullBackOff": "its image cannot be pulled",
    r"does not have access to schedule": "MKE lacks the scheduling grant for service accounts",
    r"RunContainerError.*context deadline exceeded": "persistence mode is off on the node",
    r"timeout stopping service": (
        "nvidia-persistenced stopped too slowly, as it can at boot: `cluster apply` tries again"
    ),
    r"selected mig-config not present": "mig-manager lacks the layout: `cluster apply` restarts it",
    r"Driver/library version mismatch": "the libraries changed under the driver: reboot",
    r"driver version is insufficient": "the image's CUDA is too new: raise driver.version",
    r"NodePrepareResources|FailedPrepareDynamicResources": (
        "a process may have the GPU open: `provisioner check` names it"
    ),
    r"untolerated taint": "a taint keeps it off the GPU nodes: see kubernetes.remove_taints",
    r"Insufficient nvidia\.com/": "it asks for more GPUs than any node has free",
    r"cannot allocate all claims": "no node has free devices that fit its claim and its partition",
}
_LOGS_READ = 10


def explain(text: str) -> str | None:
    return next((cause for pattern, cause in _CAUSES.items() if re.search(pattern, text)), None)


def _statuses(pod: Document) -> list[Document]:
    status = pod.get("status", {})
    return [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]


def complaints(pod: Document) -> list[str]:
    states = [
        state
        for container in _statuses(pod)
        for key in ("state", "lastState")
        for state in container.get(key, {}).values()
    ]
    states += [c for c in dig(pod, "status", "conditions") or () if c["status"] == "False"]
    return [
        f"{state['reason']}: {state.get('message', '')}" for state in states if "reason" in state
    ]


def assess(view: View) -> Iterator[tuple[str | None, Finding]]:
    """Each with the name of the Node that it is about."""
    live, is_edera = view.live, view.cluster.sandbox == "edera"
    stuck = [
        pod
        for pod in live.operands
        if not (is_ready(pod) or dig(pod, "status", "phase") == "Succeeded")
        and not (is_edera and labels_of(pod).get("app") == "nvidia-sandbox-validator")
    ]
    pending = live.items("/api/v1/pods?fieldSelector=status.phase%3DPending")
    workloads = [pod for pod in pending if uses_gpus(pod) and pod not in stuck]
    events = defaultdict(list)
    for event in live.items("/api/v1/events?fieldSelector=type%3DWarning"):
        about = event["involvedObject"]
        name = f"{about.get('namespace')}/{about.get('name')}"
        events[name].append(f"{event.get('reason')}: {event.get('message', '')}")
    for index, pod in enumerate([*stuck, *workloads]):
        name, said = name_of(pod), complaints(pod) + events[name_of(pod)]
        cause = explain("\n".join(said))
        if index >= len(stuck):
            # Someone's workload is no drift, and is mentioned only with a cause.
            if cause:
                yield (
                    None,
                    Finding("cluster.workload", f"{name} waits: {cause}", name, "", "warning"),
                )
            continue
        cause = cause or (explain(_log(view, pod)) if index < _LOGS_READ else None)
        summary = f"{name} is not ready: {cause or (said or ['it is starting'])[-1].strip(': ')}"
        yield pod["spec"].get("nodeName"), Finding("cluster.pod", summary, "not ready", "ready")
    notes = [
        c.get("message", "")
        for p in live.cluster_policies
        for c in dig(p, "status", "conditions") or ()
    ]
    if cause := explain("\n".join(notes)):
        yield (
            None,
            Finding("cluster.pod", f"an operand cannot be made: {cause}", "refused", "ready"),
        )


def _log(view: View, pod: Document) -> str:
    crashed = next((c["name"] for c in _statuses(pod) if c.get("restartCount")), None)
    path = "/api/v1/namespaces/{}/pods/{}/log".format(*name_of(pod).split("/"))
    try:
        query = f"?container={crashed}&previous=true&tailLines=30"
        return view.live.tools.kubectl("get", "--raw", path + query) if crashed else ""
    except ClusterError:
        return ""
