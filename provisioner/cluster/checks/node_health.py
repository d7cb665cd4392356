"""Whether one node serves its GPUs to the cluster."""

from collections import Counter
from collections.abc import Iterator

from provisioner.cluster.checks import mig
from provisioner.cluster.client.fields import advertised, is_ready, labels_of
from provisioner.cluster.merge import Document, dig
from provisioner.cluster.steps import View
from provisioner.components.node import Node
from provisioner.model.finding import Finding, Impact

_ORCHESTRATOR = "com.docker.ucp.orchestrator."


def prerequisites(view: View, node: Node, item: Document) -> Iterator[Finding]:
    if not is_ready(item):
        yield Finding("node.not_ready", "the Node is not Ready", "not ready", "ready")
    handlers = [handler.get("name") for handler in dig(item, "status", "runtimeHandlers") or ()]
    # Many runtimes report none at all.
    if node.toolkit.owner == "host" and any(handlers) and "nvidia" not in handlers:
        summary = "its runtime has no nvidia handler: run `provisioner apply`"
        yield Finding("node.runtime_handler", summary, ", ".join(filter(None, handlers)), "nvidia")
    labels = labels_of(item)
    swarm = labels.get(_ORCHESTRATOR + "swarm") == "true" or _ORCHESTRATOR + "kubernetes" in labels
    if (
        view.cluster.platform == "mke"
        and swarm
        and labels.get(_ORCHESTRATOR + "kubernetes") != "true"
    ):
        summary = "MKE runs only Swarm's workloads here: set the node's orchestrator to Kubernetes"
        yield Finding("node.orchestrator", summary, "swarm", "kubernetes")


def assess(view: View, node: Node, item: Document) -> Iterator[Finding]:
    yield from _slices(view, node) if view.cluster.uses_dra else _resources(view, node, item)
    plugin, shares = view.cluster.vram_plugin, advertised(item)
    indices = plugin.gpu_indices or range(node.gpus.count or 1)
    absent = [str(i) for i in indices if f"kamiwaza.ai/vram-gb-gpu-{i}" not in shares]
    if plugin.version and absent:
        summary = (
            f"the VRAM plugin shares nothing of GPU {', '.join(absent)}: see its pod, which needs "
            "that GPU, the kubelet root /var/lib/kubelet and a way to the API server"
        )
        yield Finding("node.vram", summary, "not shared", "shared")


def _resources(view: View, node: Node, item: Document) -> Iterator[Finding]:
    found = {name: n for name, n in advertised(item).items() if name.startswith("nvidia.com/")}
    labels, count = labels_of(item), node.gpus.count
    whole = sum(number for name, number in found.items() if not name.startswith("nvidia.com/mig-"))
    if not found:
        summary = (
            "advertises no GPU: see whether the device plugin runs here, and whether "
            "runtime.kubelet_root is the kubelet's real root"
        )
        yield Finding("node.gpus", summary, "0", str(count or "1 or more"))
        return
    layout = node.kubernetes.mig_layout or labels.get(mig.LAYOUT, "all-disabled")
    if layout != "all-disabled":
        if (
            not count
            or mig.expected(view.cluster, node) is None
            or labels.get(mig.LAYOUT) != layout
        ):
            return
        entries = [entry for entry in view.cluster.mig_layouts[layout] if entry.enabled]
        count -= sum(len(entry.indices(count)) for entry in entries)
    elif count is None and labels.get("nvidia.com/gpu.count", "").isdigit():
        count = int(labels["nvidia.com/gpu.count"])
    # With time slicing, each GPU is advertised several times.
    replicas = labels.get("nvidia.com/gpu.replicas", "1")
    whole //= max(int(replicas), 1) if replicas.isdigit() else 1
    if count is not None and whole != count:
        summary = f"advertises {whole} of {count} whole GPUs: see the device plugin's log"
        impact = Impact.DOWN if whole < count else Impact.DRIFT
        yield Finding("node.gpus", summary, str(whole), str(count), impact=impact)


def _slices(view: View, node: Node) -> Iterator[Finding]:
    devices = [
        {name.split("/")[-1]: next(iter(value.values())) for name, value in attributes.items()}
        for spec in (item["spec"] for item in view.live.dra("resourceslices") or ())
        if (spec["driver"], spec.get("nodeName")) == ("gpu.nvidia.com", node.node_name)
        for device in spec.get("devices") or ()
        for attributes in [device.get("basic", device).get("attributes") or {}]
    ]
    # A GPU can be listed twice: for containers, and for VFIO.
    kinds, count = Counter(device.get("type", "gpu") for device in devices), node.gpus.count
    found = max(kinds["gpu"], kinds["vfio"])
    if not devices or (count and found != count and not kinds["mig"]):
        summary = f"its ResourceSlices list {found} GPUs: see the DRA driver's kubelet plugin here"
        impact = Impact.DRIFT if count and found > count else Impact.DOWN
        wanted_count = str(count or "1 or more")
        yield Finding("node.resource_slice", summary, str(found), wanted_count, impact=impact)
    elif view.cluster.sandbox == "kubevirt" and node.fabric_manager.mode == "partitioned":
        claims = view.cluster.kubevirt.claims.values()
        sizes = {claim.gpus for claim in claims if claim.partitioned and claim.gpus <= found}
        wanted = ["gpuModuleID", *(f"partition{size}" for size in sorted(sizes))]
        known = {name for device in devices if device.get("type") == "vfio" for name in device}
        if absent := ", ".join(name for name in wanted if name not in known):
            summary = f"its VFIO devices lack {absent}: see Fabric Manager's service and socket"
            yield Finding("node.partitions", summary, f"no {absent}", absent)
