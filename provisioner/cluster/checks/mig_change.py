"""Have mig-manager apply a layout. A state that was there before the change is never believed."""

import hashlib
import json
from dataclasses import replace
from functools import partial

import yaml

from provisioner.catalog import operator
from provisioner.cluster.checks import layouts
from provisioner.cluster.checks.gpu_count import NodeCount, Tally
from provisioner.cluster.client.errors import ClusterError
from provisioner.cluster.client.fields import is_ready, labels_of
from provisioner.cluster.client.labelling import set_labels
from provisioner.cluster.client.live import Live
from provisioner.cluster.client.paths import node_path, pod_path
from provisioner.cluster.client.record import remember
from provisioner.cluster.client.tools import Tools
from provisioner.cluster.desired import values
from provisioner.cluster.merge import Document, dig
from provisioner.cluster.steps import View
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.components.node import Node
from provisioner.model.values import seconds


def record_key(node: Node) -> str:
    return f"mig/{node.node_name}"


def attempt_key(node: Node) -> str:
    """The record's entry for a layout that mig-manager applied, with the wrong result."""
    return f"mig-attempt/{node.node_name}"


def attempt(item: Document, tally: Tally) -> str:
    """A digest, which changes with the layout, with what is advertised, and at a reboot."""
    facts = [tally.wanted, tally.found, dig(item, "status", "nodeInfo", "bootID")]
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]


def apply(view: View, node: Node, layout: str) -> None:
    tools = view.live.tools
    limit = seconds(view.cluster.timeout)
    path = node_path(node.node_name)

    def has_reported() -> bool:
        return labels_of(tools.get(path)).get(layouts.STATE) in ("success", "failed")

    def read_result() -> tuple[Document, Tally]:
        now = replace(view, live=Live(tools))
        item = _existing_node(tools, node)
        return item, NodeCount(now, node, item).tally(layouts.find(now, node, item, layout))

    def has_finished() -> bool:
        state = labels_of(tools.get(path)).get(layouts.STATE)
        if state != "success":
            return state == "failed"
        _, tally = read_result()
        # Of a layout that is not known, at least something must be advertised again.
        return tally.matches and (tally.is_certain or bool(tally.found))

    _require_layouts_in_config_map(tools, view.cluster)
    manager = Live(tools).operand(operator.MIG_MANAGER, node.node_name)
    if not manager:
        manager = view.poll(partial(_ready_manager, tools, node), limit)
    if not manager:
        raise ClusterError("mig-manager does not run on the node, so its label was not changed")
    remember(tools, {record_key(node): True})
    is_labelled = labels_of(tools.get(path)).get(layouts.LABEL) == layout
    set_labels(tools, node.node_name, {layouts.STATE: None})

    # Restart mig-manager. It may have started before its ConfigMap had the layout, and it never
    # tries the same label twice.
    tools.delete(pod_path(manager))
    if not view.poll(partial(_ready_manager, tools, node, manager["metadata"]["uid"]), limit):
        raise ClusterError("mig-manager did not come back within cluster.timeout")
    if not is_labelled:
        # As it starts, it reports on the old layout. That must not pass for the new one's result.
        view.poll(has_reported, min(limit, 60))
        set_labels(tools, node.node_name, {layouts.LABEL: layout, layouts.STATE: None})

    is_finished = view.poll(has_finished, limit)
    item, tally = read_result()
    state = labels_of(item).get(layouts.STATE)
    if state != "success":
        what = "failed" if state == "failed" else "did not finish within cluster.timeout"
        command = f"kubectl logs -n {view.cluster.namespace} -l app={operator.MIG_MANAGER}"
        raise ClusterError(f"mig-manager {what}: see `{command}`")
    if not is_finished:
        remember(tools, {attempt_key(node): attempt(item, tally)})
        advertised = tally.differences() or "no GPU"
        raise ClusterError(f"mig-manager succeeded, but the Node advertises {advertised}")


def _existing_node(tools: Tools, node: Node) -> Document:
    item: Document | None = tools.get(node_path(node.node_name))
    if not item:
        raise ClusterError(f"the Node {node.node_name} has left the cluster")
    return item


def _require_layouts_in_config_map(tools: Tools, cluster: Cluster) -> None:
    if not cluster.mig_layouts:
        return
    stored = tools.get(f"/api/v1/namespaces/{cluster.namespace}/configmaps/{values.MIG_CONFIG}")
    text = dig(stored, "data", "config.yaml") or "{}"
    if yaml.safe_load(text) != yaml.safe_load(values.mig_config(cluster)):
        raise ClusterError(f"the ConfigMap {values.MIG_CONFIG} does not hold the layouts")


def _ready_manager(tools: Tools, node: Node, old_uid: str | None = None) -> Document | None:
    """The node's mig-manager pod, if it is ready and is not the old one."""
    pod = Live(tools).operand(operator.MIG_MANAGER, node.node_name)
    if pod and pod["metadata"]["uid"] != old_uid and is_ready(pod):
        return pod
    return None
