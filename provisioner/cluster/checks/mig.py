"""Move a node to its MIG layout. A state that was there before the change is never believed."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import yaml

from provisioner.catalog import mig as catalog
from provisioner.cluster.checks import nodes
from provisioner.cluster.client.errors import ClusterError
from provisioner.cluster.client.fields import advertised, is_ready, labels_of, name_of
from provisioner.cluster.client.live import Live
from provisioner.cluster.client.record import remember
from provisioner.cluster.desired import values
from provisioner.cluster.merge import Document, dig
from provisioner.cluster.steps import Phase, Step, View, poll
from provisioner.components.kubernetes.settings import Cluster
from provisioner.components.node import Node
from provisioner.model.finding import Disruption, Finding, Impact
from provisioner.model.values import seconds

LAYOUT, STATE, MANAGER = (
    "nvidia.com/mig.config",
    "nvidia.com/mig.config.state",
    "nvidia-mig-manager",
)


def expected(cluster: Cluster, node: Node) -> dict[str, int] | None:
    """The MIG resources that the node should advertise. None if they cannot be told from here."""
    name, count = node.kubernetes.mig_layout, node.gpus.count
    if name == "all-disabled" and name not in cluster.mig_layouts:
        return {}
    entries = cluster.mig_layouts.get(name or "")
    if not entries or any(e.only or (e.enabled and not e.indices(count)) for e in entries):
        return None
    total = Counter[str]()
    for entry in entries:
        for profile, number in (entry.instances or {}).items():
            total[catalog.resource(profile)] += number * len(entry.indices(count))
    return dict(+total)


def _matches(cluster: Cluster, node: Node, item: Document) -> bool:
    slices = {name: n for name, n in advertised(item).items() if name.startswith("nvidia.com/mig-")}
    return expected(cluster, node) in (None, slices)


def assess(view: View, node: Node, item: Document) -> Iterator[Finding]:
    labels, key = labels_of(item), f"mig/{node.node_name}"
    label, state = labels.get(LAYOUT), labels.get(STATE, "unknown")
    wanted = node.kubernetes.mig_layout or ("all-disabled" if key in view.live.record else None)
    if not wanted or node.kubernetes.exclude:
        if state == "failed":
            yield Finding("node.mig", f"mig-manager failed to apply {label}", state, "success")
        return
    if label == wanted and state == "success" and _matches(view.cluster, node, item):
        view.settled[key] = node.kubernetes.mig_layout and view.live.record.get(key)
        return
    observed = f"{label or 'no layout'} ({state})"
    if label == wanted and state in ("pending", "rebooting"):
        yield Finding(
            "node.mig", f"mig-manager is still at work on {wanted}", observed, wanted, waits=True
        )
        return
    summary = f"has the MIG layout {observed}, not {wanted}"
    if label == wanted:
        cause = (
            "its instances are not advertised" if state == "success" else f"its state is {state}"
        )
        summary = f"is labelled {wanted}, but {cause}: see mig-manager's log"
    step = Step(f"apply the MIG layout {wanted}", Phase.MIG, partial(_apply, view, node, wanted))
    # A node that soundly serves another layout only differs.
    impact = Impact.DRIFT if label != wanted and state != "failed" else Impact.AT_RISK
    yield Finding(
        "node.mig",
        summary,
        observed,
        wanted,
        fix=step,
        disruption=Disruption.RESTART,
        impact=impact,
    )


def _apply(view: View, node: Node, layout: str) -> None:
    tools, cluster, name = view.live.tools, view.cluster, node.node_name
    limit = seconds(cluster.timeout)
    if cluster.mig_layouts:
        stored = tools.get(f"/api/v1/namespaces/{cluster.namespace}/configmaps/{values.MIG_CONFIG}")
        text = dig(stored, "data", "config.yaml") or "{}"
        if yaml.safe_load(text) != yaml.safe_load(values.mig_config(cluster)):
            raise ClusterError(f"the ConfigMap {values.MIG_CONFIG} does not hold the layouts")

    def manager(other_than: str = "") -> Document | None:
        pod = Live(tools).operand(MANAGER, name)
        return pod if pod and pod["metadata"]["uid"] != other_than and is_ready(pod) else None

    def outcome() -> str | None:
        item = tools.get(nodes.path(node))
        state = labels_of(item).get(STATE)
        is_done = state == "failed" or (state == "success" and _matches(cluster, node, item))
        return state if is_done else None

    # It may have started before its ConfigMap had the layout, and never tries a label twice.
    old = Live(tools).operand(MANAGER, name) or poll(manager, limit)
    if not old:
        raise ClusterError("mig-manager does not run on the node, so its label was not changed")
    remember(tools, {f"mig/{name}": True})
    is_labelled = labels_of(tools.get(nodes.path(node))).get(LAYOUT) == layout
    nodes.relabel(tools, node, {STATE: None})
    tools.delete("/api/v1/namespaces/{}/pods/{}".format(*name_of(old).split("/")))
    if not poll(lambda: manager(old["metadata"]["uid"]), limit):
        raise ClusterError("mig-manager did not come back within cluster.timeout")
    if not is_labelled:
        # As it starts, it reports on the old layout.
        poll(
            lambda: labels_of(tools.get(nodes.path(node))).get(STATE) in ("success", "failed"),
            min(limit, 60),
        )
        nodes.relabel(tools, node, {LAYOUT: layout, STATE: None})
    if (state := poll(outcome, limit)) != "success":
        what = "failed" if state else "did not finish within cluster.timeout"
        where = f"kubectl logs -n {cluster.namespace} -l app={MANAGER}"
        raise ClusterError(f"mig-manager {what}: see `{where}`")
