"""Where the inventory's own Helm values contradict its settings, or would be ignored."""

from collections.abc import Iterator
from typing import Any

from provisioner.catalog import operator
from provisioner.cluster.desired import values
from provisioner.cluster.merge import KeyPath, dig, leaves
from provisioner.components.kubernetes.settings import Cluster
from provisioner.inventory.errors import Problem, dotted
from provisioner.inventory.model import Inventory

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
    "upgradePolicy": "rollout.max_unavailable",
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
    return sorted(_problem(inventory, "operator", (name,), message) for name in unknown)


def _problem(inventory: Inventory, chart: str, path: KeyPath, message: str) -> Problem:
    location = ("cluster", chart, "values", *path)
    return Problem(inventory.line_of(location), dotted(location), message)


def _contradictions(inventory: Inventory, cluster: Cluster) -> Iterator[tuple[KeyPath, str]]:
    derived = dict(leaves(values.derived(inventory, cluster)))
    defaults = _left_to_the_chart(cluster)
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


def _left_to_the_chart(cluster: Cluster) -> dict[KeyPath, Any]:
    """Defaults that the inventory relies on, and so need not be given."""
    if cluster.platform == "openshift":
        implied: dict[KeyPath, Any] = {("draDriver", "gpus", "enabled"): False}
        if cluster.uses_dra or cluster.compute_domains:
            implied["sandboxWorkloads", "enabled"] = False
        return implied
    implied = {
        ("driver", "enabled"): True,
        ("gpuCluster", "deployCR"): False,
        ("clusterPolicy", "deployCR"): True,
        ("cdi", "enabled"): cluster.cdi,
    }
    if not cluster.uses_dra:
        implied["toolkit", "enabled"] = True
    if cluster.sandbox == "kubevirt":
        implied["dcgm", "enabled"] = False
        implied["sandboxWorkloads", "enabled"] = False
    return implied
