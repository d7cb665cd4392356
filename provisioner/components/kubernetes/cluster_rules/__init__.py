"""Rules between the cluster's settings, and between those and its nodes'."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from provisioner.catalog import mig, operator
from provisioner.components.kubernetes.settings import Cluster
from provisioner.components.node import Node
from provisioner.packaging.versions import numbers


@dataclass(frozen=True)
class Broken:
    setting: str  # of the node if there is one, or else of the cluster
    message: str
    node: Node | None = None
    is_warning: bool = False


Found = Iterator[Broken]
# With no more than these, the cluster is only there to be drained.
_CONNECTION = {"kubeconfig", "context", "version", "timeout"}


def broken(cluster: Cluster, nodes: list[Node]) -> Found:
    names: dict[str, str] = {}
    for node in nodes:
        if (first := names.setdefault(node.node_name, node.name)) != node.name:
            yield Broken(
                "kubernetes.node_name", f"is also that of {first}: give each its own", node
            )
    if not cluster.operator.version:
        if cluster.model_fields_set - _CONNECTION:
            yield Broken("operator.version", "is required: give the chart's, such as v26.7.0")
        return
    if cluster.chart < operator.OLDEST:
        yield Broken("operator.version", "must be v24.9.0 or later")
    serving = [node for node in nodes if not node.kubernetes.exclude]
    yield from _platform(cluster, nodes)
    yield from _allocation(cluster, serving)
    yield from _kubevirt(cluster, serving)
    if cluster.platform != "openshift":
        yield from _owners(cluster, serving)
    yield from _vram_plugin(cluster, serving)
    for node in nodes:
        yield from _layout(cluster, node)


def _platform(cluster: Cluster, nodes: list[Node]) -> Found:
    mke, platform = cluster.mke, f"cluster.platform: {cluster.platform}"
    if cluster.platform != "mke" and mke.model_fields_set:
        yield Broken("mke", f"has no effect with {platform}")
    if cluster.platform != "kubernetes" and cluster.sandbox != "none":
        why = ", whose sandbox workloads exclude DRA" * (cluster.platform == "openshift")
        yield Broken("sandbox", f"cannot be {cluster.sandbox} with {platform}{why}")
    if cluster.platform == "openshift":
        unused = {"chart", "release", "registry", "pull_secrets", "cdi"}
        for name in sorted(unused & cluster.operator.model_fields_set):
            yield Broken(f"operator.{name}", f"has no effect with {platform}, which has no Helm")
        for name in sorted({"vram_plugin", "mig_layouts"} & cluster.model_fields_set):
            yield Broken(name, f"is not supported with {platform}")
        for node in filter(lambda node: node.managed, nodes):
            yield Broken("managed", f"must be false with {platform}, which has no SSH", node)
    if cluster.platform != "mke":
        return
    for name in ("username", "password"):
        if mke.url and not getattr(mke, name):
            yield Broken(f"mke.{name}", "is required with cluster.mke.url")
    if cluster.operator.cdi:
        yield Broken(
            "operator.cdi", f"must be off with {platform}: cri-dockerd refuses its handlers"
        )
    if cluster.uses_dra:
        yield Broken("allocation", f"dra needs CDI, which is off with {platform}")
    for node in filter(lambda node: not node.kubernetes.exclude, nodes):
        if node.driver.owner != "operator":
            yield Broken("driver.owner", f"must be operator with {platform}", node)
            continue
        given = (mke.version, node.os, cluster.operator.version, node.driver.version)
        if not any(
            all(
                f"{known}.".startswith(f"{own}.")
                for own, known in zip(given, row, strict=True)
                if own
            )
            for row in operator.MKE_VALIDATED
        ):
            labels = ("MKE ", "", "Operator ", "driver ")
            what = ", ".join(label + own for label, own in zip(labels, given, strict=True) if own)
            yield Broken("os", f"Mirantis has not validated {what} together", node, True)


def _allocation(cluster: Cluster, serving: list[Node]) -> Found:
    dra = "cluster.sandbox: kubevirt" if not cluster.allocation else "cluster.allocation: dra"
    if cluster.sandbox == "kubevirt" and not cluster.uses_dra:
        yield Broken("allocation", "must be dra with cluster.sandbox: kubevirt")
    if cluster.sandbox == "edera" and (cluster.uses_dra or cluster.compute_domains):
        setting = "allocation" if cluster.uses_dra else "compute_domains"
        yield Broken(
            setting, "needs DRA and a host's driver, which cluster.sandbox: edera excludes"
        )
        return
    if cluster.compute_domains and cluster.sandbox == "kubevirt":
        yield Broken("compute_domains", "must be off with cluster.sandbox: kubevirt")
    elif cluster.compute_domains and not cluster.uses_dra and cluster.platform != "openshift":
        yield Broken("compute_domains", "needs cluster.allocation: dra, except on OpenShift")
    if not cluster.has_gpu_cluster:
        return
    if cluster.chart < operator.GPU_CLUSTER:
        yield Broken("operator.version", f"must be v26.7.0 or later with {dra}")
    if cluster.operator.cdi is False:
        yield Broken("operator.cdi", f"must be on with {dra}")
    # Without its patch level, 1.34 may well be new enough.
    if cluster.version and (*numbers(cluster.version), 99)[:3] < operator.FIRST_DRA_KUBERNETES:
        yield Broken("version", f"must be 1.34.2 or later with {dra}")
    for node in serving:
        old = node.driver.version and numbers(node.driver.version)[0] < 580
        if old and cluster.sandbox != "kubevirt":
            yield Broken("driver.version", f"must be 580 or later with {dra}", node)
        if node.toolkit.refuse_env_requests and node.toolkit.owner == "operator":
            yield Broken(
                "toolkit.refuse_env_requests", f"has no toolkit to act on with {dra}", node
            )


def _kubevirt(cluster: Cluster, serving: list[Node]) -> Found:
    kubevirt = cluster.kubevirt
    if cluster.sandbox != "kubevirt":
        if kubevirt.model_fields_set:
            yield Broken("kubevirt", "has no effect without cluster.sandbox: kubevirt")
        return
    if kubevirt.version and numbers(kubevirt.version) < operator.FIRST_DRA_KUBEVIRT:
        yield Broken("kubevirt.version", "must be v1.8.0 or later with cluster.sandbox: kubevirt")
    counts = [node.gpus.count or 99 for node in serving]
    for name, claim in kubevirt.claims.items():
        where = f"kubevirt.claims.{name}"
        if claim.partitioned and not any(n.fabric_manager.mode == "partitioned" for n in serving):
            yield Broken(
                f"{where}.partitioned", "needs a node with fabric_manager.mode: partitioned"
            )
        if claim.partitioned and claim.gpus not in (1, 2, 4, 8):
            yield Broken(f"{where}.gpus", "must be 1, 2, 4 or 8 with partitioned: true")
        if counts and claim.gpus > max(counts):
            yield Broken(f"{where}.gpus", f"is more than any node's gpus.count ({max(counts)})")


def _owners(cluster: Cluster, serving: list[Node]) -> Found:
    """One set of values serves every node."""
    for node in serving:
        if (node.driver.owner == "guest") != (cluster.sandbox == "edera"):
            yield Broken(
                "driver.owner", "must be guest with cluster.sandbox: edera, and only then", node
            )
            return
    shared: dict[str, Callable[[Node], object]] = {
        "driver.owner": lambda node: node.driver.owner.replace("external", "host"),
        "toolkit.owner": lambda node: node.toolkit.owner.replace("none", "host"),
        "runtime.kubelet_root": lambda node: node.kubelet_root,
        "toolkit.refuse_env_requests": lambda node: (
            node.toolkit.owner == "operator" and bool(node.toolkit.refuse_env_requests)
        ),
    }
    for setting, read in shared.items():
        if odd := next((node for node in serving if read(node) != read(serving[0])), None):
            message = (
                f"is {read(odd)}, but {serving[0].name}'s {setting} is {read(serving[0])}, and one "
                "Operator serves both: make them agree, or set kubernetes.exclude"
            )
            yield Broken(setting, message, odd)
            return
    for node in serving:
        if node.driver.owner == "operator" and node.toolkit.owner == "host":
            yield Broken("toolkit.owner", "must be operator with driver.owner: operator", node)
        if node.kubelet_root != operator.KUBELET_ROOT and cluster.chart < operator.GPU_CLUSTER:
            message = "cannot be passed to a chart before cluster.operator.version v26.7.0"
            yield Broken("runtime.kubelet_root", message, node, True)
    driven = [node for node in serving if node.driver.owner == "operator"]
    kinds = {(n.os, n.driver.version, n.driver.flavor, n.fabric_manager.mode) for n in driven}
    for node in driven if len(kinds) > 1 else ():
        if not node.driver.version:
            yield Broken("driver.version", "is required where the Operator's drivers differ", node)
    for node in driven:
        if node.rocky.vault is True and "." not in (node.os or ""):
            yield Broken("os", "must name a minor release with rocky.vault: true", node)


def _vram_plugin(cluster: Cluster, serving: list[Node]) -> Found:
    plugin, name = cluster.vram_plugin, "cluster.vram_plugin"
    if not plugin.version:
        if plugin.model_fields_set:
            yield Broken("vram_plugin.version", "is required")
        return
    if numbers(plugin.version) < operator.FIRST_VRAM_CHART:
        yield Broken("vram_plugin.version", "must be 1.3.2 or later, the first with a chart")
    if cluster.uses_dra or cluster.sandbox != "none":
        yield Broken(
            "vram_plugin", "needs cluster.allocation: device-plugin, and no cluster.sandbox"
        )
    image = plugin.values.get("image")
    tag = numbers(str(image.get("tag", ""))) if isinstance(image, dict) else ()
    if refusing := next((n.name for n in serving if n.toolkit.refuse_env_requests), None):
        reason = f"or later, since {refusing} has toolkit.refuse_env_requests"
        if numbers(plugin.version) < operator.FIRST_VRAM_WITH_MOUNTS:
            yield Broken("vram_plugin.version", f"must be 1.3.4 {reason}")
        if tag and tag < operator.FIRST_VRAM_IMAGE_WITH_MOUNTS:
            yield Broken("vram_plugin.values.image.tag", f"must be v0.2.7 {reason}")
    for node in serving:
        if node.toolkit.owner != "host":
            yield Broken("toolkit.owner", f"must be host with {name}", node)
        if node.kubelet_root != operator.KUBELET_ROOT:
            message = f"must be /var/lib/kubelet with {name}; k0s takes --kubelet-root-dir for that"
            yield Broken("runtime.kubelet_root", message, node)
        if node.gpus.count and max(plugin.gpu_indices, default=0) >= node.gpus.count:
            yield Broken("gpus.count", f"is too low for {name}.gpu_indices", node)
        layout = node.kubernetes.mig_layout or "all-disabled"
        entries = [entry for entry in cluster.mig_layouts.get(layout, ()) if entry.enabled]
        shared = set(plugin.gpu_indices or range(99))
        is_stock = layout not in ("all-disabled", *cluster.mig_layouts)
        if is_stock or any(shared & set(entry.indices(99)) for entry in entries):
            message = f"partitions a GPU that is also shared: leave it out of {name}.gpu_indices"
            yield Broken("kubernetes.mig_layout", message, node)


def _layout(cluster: Cluster, node: Node) -> Found:
    if not (name := node.kubernetes.mig_layout):
        return
    for message in _layout_faults(cluster, node, name):
        yield Broken("kubernetes.mig_layout", message, node)
    entries, count = cluster.mig_layouts.get(name, ()), node.gpus.count
    split = {index for entry in entries if entry.enabled for index in entry.indices(count)}
    if node.gpus.peer_to_peer and count and entries and count - len(split) < 2:
        message = "leaves fewer than two GPUs whole, so gpus.peer_to_peer has nothing to check"
        yield Broken("kubernetes.mig_layout", message, node, True)


def _layout_faults(cluster: Cluster, node: Node, name: str) -> Iterator[str]:
    model, count, layout = node.gpus.model, node.gpus.count, f"cluster.mig_layouts.{name}"
    if node.kubernetes.exclude:
        yield "has no effect with kubernetes.exclude"
    if cluster.has_gpu_cluster or cluster.sandbox != "none":
        yield "needs mig-manager, which cluster.allocation: dra and cluster.sandbox leave out"
    geometries = mig.geometries(model)
    if geometries == () and name != "all-disabled":
        yield f"needs MIG, which gpus.model: {model} does not have"
        return
    if name not in cluster.mig_layouts:
        # Layouts of one's own replace the Operator's stock ones.
        if name != "all-disabled" and (cluster.mig_layouts or not name.startswith("all-")):
            yield "names a layout that cluster.mig_layouts does not have"
        return
    entries, seen = cluster.mig_layouts[name], set[int]()
    every = [geometry for known in mig.MODELS.values() for geometry in known]
    for entry in (entry for entry in entries if not entry.only):
        indices = set(entry.indices(count))
        if count and max(indices) >= count:
            yield f"{layout} names GPU {max(indices)}, but gpus.count is {count}"
        if seen & indices:
            yield f"{layout} names GPU {min(seen & indices)} twice"
        seen |= indices
        instances = entry.instances or {}
        if not any(mig.fits(instances, geometry) for geometry in geometries or every):
            listed = ", ".join(f"{n} x {profile}" for profile, n in instances.items())
            gpu = f"gpus.model: {model}" if geometries else "any GPU"
            yield f"{layout} has {listed}, which does not fit {gpu}"
