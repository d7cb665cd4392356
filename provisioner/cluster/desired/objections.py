"""Where the inventory's own Helm values contradict its settings, or would be ignored."""

from collections.abc import Iterator
from typing import Any

from provisioner.catalog import operator
from provisioner.cluster.desired import arrangement, nvidia_drivers, openshift, values
from provisioner.cluster.merge import KeyPath, dig, leaves
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.inventory.errors import Problem
from provisioner.inventory.model import Inventory
from provisioner.inventory.names import compress

# The setting behind a value, by the last of these keys that is in its path.
_SETTINGS = {
    "driver": "driver.owner",
    "toolkit": "toolkit.owner",
    "version": "driver.version",
    "cdi": "cluster.operator.cdi",
    "repository": "cluster.operator.registry",
    "imagePullSecrets": "cluster.operator.pull_secrets",
    "hostPaths": "runtime.kubelet_root",
    "config": "cluster.mig_layouts",
    "strategy": "cluster.mig_strategy",
    "nfd": "cluster.platform",
    "runtimeClass": "cluster.platform",
    "sandboxWorkloads": "cluster.sandbox",
    "dcgm": "cluster.sandbox",
    "dcgmExporter": "cluster.sandbox",
    "draDriver": "cluster.allocation",
    "devicePlugin": "cluster.allocation",
    "deployCR": "cluster.allocation",
    "DEVICE_LIST_STRATEGY": "toolkit.refuse_env_requests",
    values.ACCEPTS_MOUNTS: "toolkit.refuse_env_requests",
    values.ACCEPTS_ENVIRONMENT: "toolkit.refuse_env_requests",
}


def errors(inventory: Inventory, cluster: Cluster) -> list[Problem]:
    found = [*_contradictions(inventory, cluster), *_too_new_for_the_chart(cluster)]
    problems = [_problem(inventory, "operator", path, message) for path, message in found]
    if "gpuIndices" in cluster.vram_plugin.values:
        problems.append(
            _problem(inventory, "vram_plugin", ("gpuIndices",), "belongs in gpu_indices")
        )
    return sorted(problems)


def warnings(inventory: Inventory, cluster: Cluster) -> list[Problem]:
    unknown = cluster.operator.values.keys() - operator.SECTIONS
    message = "is not a section that the chart is known to read"
    problems = [_problem(inventory, "operator", (name,), message) for name in unknown]
    for name in openshift.unused_sections(cluster):
        problems.append(_problem(inventory, "operator", (name,), "has no effect with a GPUCluster"))
    parallel = ("driver", "upgradePolicy", "maxParallelUpgrades")
    if dig(cluster.operator.values, *parallel) not in (
        None,
        *range(1, values.budget(inventory) + 1),
    ):
        message = "lets the Operator's upgrades exceed rollout.max_unavailable"
        problems.append(_problem(inventory, "operator", parallel, message))
    return sorted([*problems, *unworkable(inventory, cluster)])


def unworkable(inventory: Inventory, cluster: Cluster) -> list[Problem]:
    """Errors for the cluster commands. They only warn the node commands, which they do not harm."""
    if cluster.platform == "openshift":
        return []
    messages = [
        *_refusal_without_a_channel(inventory, cluster),
        *_several_runtimes(inventory, cluster),
    ]
    location = ("cluster", "operator")
    return [inventory.problem_at(location, text) for text in messages]


def unrenderable(inventory: Inventory, cluster: Cluster) -> list[Problem]:
    """What `cluster render` lacks, and the other commands may learn from the cluster."""
    shared = values.for_every_pool(inventory, cluster)
    specs = [
        nvidia_drivers.spec(cluster, shared, named)
        for named in arrangement.from_inventory(inventory, cluster).named.values()
    ]
    if cluster.platform == "openshift":
        objects = openshift.objects(inventory, cluster)
        specs = [spec for kind, _, spec in objects if kind == "NVIDIADriver"]
    lacking = {name for spec in specs for name in nvidia_drivers.lacking_versions(cluster, spec)}
    message = "is required for an NVIDIADriver, since this chart's default is not known here"
    problems = [Problem(0, name, message) for name in sorted(lacking)]
    if cluster.platform == "mke" and specs:
        chart = cluster.operator.version or ""
        vague = [
            n.name for n in inventory.serving if not (n.os and operator.driver_suffix(n.os, chart))
        ]
        if vague:
            message = f"must name a minor release for {compress(vague)}: MKE's accounts have it"
            problems.append(Problem(0, "os", message))
    return problems


def _refusal_without_a_channel(inventory: Inventory, cluster: Cluster) -> Iterator[str]:
    refusing = [node for node in inventory.serving if node.toolkit.refuse_env_requests]
    is_old = cluster.chart < operator.CDI_BY_DEFAULT
    if not (refusing and is_old and values.uses_cdi(inventory, cluster)):
        return
    is_cdi_the_default = dig(cluster.operator.values, "cdi", "default")
    if not (is_cdi_the_default and refusing[0].toolkit.owner == "operator"):
        yield (
            "has CDI on, with which a chart before v25.10 passes GPUs by environment, and "
            "toolkit.refuse_env_requests would leave pods without them: turn CDI off, or upgrade"
        )


def _several_runtimes(inventory: Inventory, cluster: Cluster) -> Iterator[str]:
    kinds = values.runtimes_of_toolkit(inventory, cluster)
    if len(kinds) > 1 and kinds & operator.BUNDLED_CONTAINERD.keys():
        yield (
            f"has one toolkit for all nodes, but their runtime.kind differs "
            f"({', '.join(sorted(kinds))}): make them agree, or set kubernetes.exclude"
        )


def _problem(inventory: Inventory, chart: str, path: KeyPath, message: str) -> Problem:
    return inventory.problem_at(("cluster", chart, "values", *path), message)


def _contradictions(inventory: Inventory, cluster: Cluster) -> Iterator[tuple[KeyPath, str]]:
    derived = dict(leaves(values.derived(inventory, cluster)))
    defaults = left_to_the_chart(inventory, cluster)
    final = dict(leaves(values.for_operator(inventory, cluster)))
    for path, needed in (defaults | derived).items():
        if path not in derived and path not in final:
            continue  # The chart's default stands.
        if final.get(path) != needed:
            shown = str(needed).lower() if isinstance(needed, bool) else str(needed)[:60]
            yield path, f"contradicts {_setting_behind(path)}, which makes it {shown}"
    strategy = ("devicePlugin", "env", "DEVICE_LIST_STRATEGY")
    nodes_refuse = any(node.toolkit.refuse_env_requests for node in inventory.serving)
    if nodes_refuse and strategy not in derived and final.get(strategy) == "envvar":
        yield strategy, "cannot be envvar with toolkit.refuse_env_requests"


def _setting_behind(path: KeyPath) -> str:
    for key in reversed(path):
        if key in _SETTINGS:
            return _SETTINGS[key]
    return "the inventory"


def _too_new_for_the_chart(cluster: Cluster) -> Iterator[tuple[KeyPath, str]]:
    if cluster.platform == "openshift":
        return
    for key, (major, minor) in operator.KEYS_SINCE.items():
        path = tuple(key.split("."))
        if dig(cluster.operator.values, *path) is not None and cluster.chart < (major, minor):
            yield path, f"is ignored by this cluster.operator.version: it needs v{major}.{minor}"


def left_to_the_chart(inventory: Inventory, cluster: Cluster) -> dict[KeyPath, Any]:
    """Defaults that the inventory relies on, and so need not be given."""
    if cluster.platform == "openshift":
        implied: dict[KeyPath, Any] = {("draDriver", "gpus", "enabled"): cluster.uses_dra}
        if cluster.uses_dra or cluster.compute_domains:
            implied["sandboxWorkloads", "enabled"] = False
        return implied
    implied = {
        ("driver", "enabled"): True,
        ("gpuCluster", "deployCR"): False,
        ("clusterPolicy", "deployCR"): True,
        ("cdi", "enabled"): values.uses_cdi(inventory, cluster),
    }
    if not cluster.uses_dra:
        implied["toolkit", "enabled"] = True
    if cluster.sandbox == "kubevirt":
        implied["dcgm", "enabled"] = False
        implied["sandboxWorkloads", "enabled"] = False
    return implied
