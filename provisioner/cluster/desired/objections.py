"""Where the inventory's own Helm values contradict its settings, or would be ignored."""

from collections.abc import Iterator
from typing import Any

from provisioner.catalog import operator
from provisioner.cluster.desired import values
from provisioner.cluster.merge import dig, leaves
from provisioner.components.kubernetes.settings import Cluster
from provisioner.inventory.errors import Problem, dotted
from provisioner.inventory.model import Inventory

# The setting behind a value, by the last of these that is in its path.
_CAUSES = {
    "driver": "driver.owner",
    "toolkit": "toolkit.owner",
    "version": "driver.version",
    "cdi": "cluster.operator.cdi",
    "repository": "cluster.operator.registry",
    "imagePullSecrets": "cluster.operator.pull_secrets",
    "hostPaths": "runtime.kubelet_root",
    "config": "cluster.mig_layouts",
    "upgradePolicy": "rollout.max_unavailable",
    **dict.fromkeys(("nfd", "runtimeClass"), "cluster.platform"),
    **dict.fromkeys(("sandboxWorkloads", "dcgm", "dcgmExporter"), "cluster.sandbox"),
    **dict.fromkeys(("draDriver", "devicePlugin", "deployCR"), "cluster.allocation"),
    **dict.fromkeys(
        ("DEVICE_LIST_STRATEGY", values.ACCEPTS_MOUNTS, values.ACCEPTS_ENVIRONMENT),
        "toolkit.refuse_env_requests",
    ),
}
Path = tuple[str, ...]


def found(inventory: Inventory, cluster: Cluster) -> Iterator[tuple[Problem, bool]]:
    """Each with whether it is only a warning."""

    def problem(path: Path, message: str, owner: str = "operator") -> Problem:
        location = ("cluster", owner, "values", *path)
        return Problem(inventory.line_of(location), dotted(location), message)

    own, ours = cluster.operator.values, dict(leaves(values.derived(inventory, cluster)))
    result = dict(leaves(values.for_operator(inventory, cluster)))
    for path, value in (_left_to_the_chart(cluster) | ours).items():
        if result.get(path, None if path in ours else value) != value:
            cause = next((_CAUSES[name] for name in path[::-1] if name in _CAUSES), "the inventory")
            shown = str(value).lower() if isinstance(value, bool) else str(value)[:60]
            yield problem(path, f"contradicts {cause}, which makes it {shown}"), False
    strategy = ("devicePlugin", "env", "DEVICE_LIST_STRATEGY")
    refuses = any(node.toolkit.refuse_env_requests for node in inventory.serving)
    if refuses and strategy not in ours and result.get(strategy) == "envvar":
        yield problem(strategy, "cannot be envvar with toolkit.refuse_env_requests"), False
    for key, since in operator.KEYS_SINCE.items() if cluster.platform != "openshift" else ():
        if dig(own, *key.split(".")) is not None and cluster.chart < since:
            message = "is ignored by this cluster.operator.version: it needs v{}.{}".format(*since)
            yield problem(tuple(key.split(".")), message), False
    for name in own.keys() - operator.SECTIONS:
        yield problem((name,), "is not a section that the chart is known to read"), True
    if "gpuIndices" in cluster.vram_plugin.values:
        yield problem(("gpuIndices",), "belongs in gpu_indices", "vram_plugin"), False


def _left_to_the_chart(cluster: Cluster) -> dict[Path, Any]:
    """Defaults that the inventory relies on, and so need not be given."""
    if cluster.platform == "openshift":
        implied: dict[Path, Any] = {("draDriver", "gpus", "enabled"): False}
        uses_dra = cluster.uses_dra or cluster.compute_domains
        return implied | ({("sandboxWorkloads", "enabled"): False} if uses_dra else {})
    implied = {
        ("driver", "enabled"): True,
        ("gpuCluster", "deployCR"): False,
        ("clusterPolicy", "deployCR"): True,
        ("cdi", "enabled"): cluster.cdi,
    }
    if not cluster.uses_dra:
        implied["toolkit", "enabled"] = True
    if cluster.sandbox == "kubevirt":
        implied["dcgm", "enabled"] = implied["sandboxWorkloads", "enabled"] = False
    return implied
