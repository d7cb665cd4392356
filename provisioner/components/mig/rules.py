"""Whether the host may partition the node's GPUs, and whether the layout fits them."""

import re

from provisioner.catalog import mig
from provisioner.components.component import BrokenRules
from provisioner.components.gpus.operands import operator_runs
from provisioner.components.gpus.usage import why_not_the_hosts
from provisioner.components.kubernetes.mig_entry import MigEntry
from provisioner.components.mig import layouts
from provisioner.components.node import Node


def broken(node: Node) -> BrokenRules:
    if not node.mig:
        return
    if reason := why_not_the_hosts(node):
        yield "mig", reason
    elif node.kubernetes.mig_layout:
        yield "mig", "cannot be used with kubernetes.mig_layout, which mig-manager applies"
    elif _runs_mig_manager(node):
        yield "mig", "would be undone by the GPU Operator's mig-manager: use kubernetes.mig_layout"
    enabled = [entry for entry in node.mig if entry.enabled]
    if any(not entry.instances for entry in enabled):
        yield "mig", "has mig-enabled: true with no mig-devices, so CUDA would see no device"
    if any(_with_media_engines(entry) > 1 for entry in enabled):
        yield "mig", "has more than one +me instance on a GPU, but only one can have those engines"
    # A model that is known to have no MIG has no geometries. An unknown model gives None.
    if mig.geometries(node.gpus.model) == () and any(not entry.only for entry in enabled):
        yield "mig", f"needs MIG, which gpus.model: {node.gpus.model} does not have"
    else:
        for fault in layouts.faults(node.mig, node.gpus):
            yield "mig", fault


def _with_media_engines(entry: MigEntry) -> int:
    """The driver would refuse the second only once the GPU has lost its present instances."""
    instances = (entry.instances or {}).items()
    return sum(count for profile, count in instances if re.fullmatch(r"1g\.\d+gb\+me", profile))


def _runs_mig_manager(node: Node) -> bool:
    cluster = node.cluster
    if not cluster or cluster.sandbox != "none" or cluster.uses_dra:
        return False
    return operator_runs(node, "migManager", by_default=True)
