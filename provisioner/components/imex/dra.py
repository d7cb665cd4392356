"""Whether the host or the DRA driver runs a node's IMEX daemon, going by the inventory."""

from typing import Any

from provisioner.components.node import Node

_HOST_MANAGED = "hostManaged"
_USUAL_SOCKET = "/etc/nvidia-imex/imex_ctrl.sock"


def host_runs_daemon(node: Node) -> bool:
    if node.imex.daemon != "auto":
        return node.imex.daemon == "host"
    return not cluster_enables_dra_daemon(node)


def cluster_enables_dra_daemon(node: Node) -> bool:
    return has_compute_domains(node) and not is_host_managed(node)


def has_compute_domains(node: Node) -> bool:
    cluster = node.cluster
    if not cluster or node.kubernetes.exclude or node.hosts_virtual_machines:
        return False
    for stated in (_value(node, "computeDomains", "enabled"), cluster.compute_domains):
        if stated is not None:
            return bool(stated)
    # The Operator's chart turns them on unless it is told otherwise.
    return cluster.has_gpu_cluster


def is_host_managed(node: Node) -> bool:
    return has_compute_domains(node) and _mode(node, "kubeletPlugin") == _HOST_MANAGED


def has_incomplete_host_managed_config(node: Node) -> bool:
    """The mode takes a feature gate, and must be given to both of the driver's programs."""
    told = [_mode(node, part) == _HOST_MANAGED for part in ("controller", "kubeletPlugin")]
    has_gate = _value(node, "featureGates", "HostManagedIMEXDaemon")
    return has_compute_domains(node) and any(told) and not (all(told) and has_gate)


def command_socket(node: Node) -> str | None:
    """Where the DRA driver asks the host's daemon whether it is ready, if it does."""
    if not is_host_managed(node):
        return None
    return _variable(node, "kubeletPlugin", "IMEX_HOST_SOCKET_PATH") or _USUAL_SOCKET


def _mode(node: Node, part: str) -> str | None:
    return _variable(node, part, "IMEX_MODE")


def _variable(node: Node, part: str, name: str) -> str | None:
    entries = _value(node, "computeDomains", part, "env")
    for entry in reversed(entries) if isinstance(entries, list) else ():
        if isinstance(entry, dict) and entry.get("name") == name:
            return str(entry.get("value", ""))
    return None


def _value(node: Node, *path: str) -> Any:
    """One of the chart's values under `draDriver`."""
    value = node.cluster.operator.values.get("draDriver") if node.cluster else None
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value
