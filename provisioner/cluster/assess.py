"""Everything that is to be said about the cluster and about each of its nodes."""

from collections import defaultdict
from collections.abc import Iterable

from provisioner.cluster.checks import (
    health,
    mig,
    mke,
    node_health,
    nodes,
    objects,
    releases,
    symptoms,
)
from provisioner.cluster.client.live import Live
from provisioner.cluster.client.tools import Tools
from provisioner.cluster.desired import manifests
from provisioner.cluster.merge import dig
from provisioner.cluster.steps import View
from provisioner.components.node import Node
from provisioner.inventory.model import Inventory
from provisioner.model.finding import Finding, Impact, Refusal

# By the inventory's name for the node. None is the cluster as a whole.
Findings = dict[str | None, list[Finding]]


def look(inventory: Inventory, tools: Tools, selected: list[Node]) -> View:
    """Where the inventory has an expectation, the cluster's own version takes its place."""
    live, cluster = Live(tools), tools.cluster
    update: dict[str, object] = {"version": live.version}
    if cluster.sandbox == "kubevirt":
        version = (
            dig(live.kubevirt, "status", "observedKubeVirtVersion") or cluster.kubevirt.version
        )
        update["kubevirt"] = cluster.kubevirt.model_copy(update={"version": version})
    return View(inventory, cluster.model_copy(update=update), live, selected)


def assess(view: View) -> Findings:
    found: Findings = defaultdict(list)

    def hear(name: str | None, findings: Iterable[Finding]) -> None:
        try:
            for finding in findings:
                found[name].append(finding)
        except Refusal as refusal:
            found[name].append(refusal.finding)

    for part in (health.prerequisites, mke.assess, objects.assess, releases.assess):
        hear(None, part(view))
    is_installed = health.policy(view) or "release/gpu-operator" in view.settled
    labels = manifests.labels(view.inventory, view.cluster)
    for node in view.selected:
        if not (item := view.live.nodes.get(node.node_name)):
            summary = (
                f"the cluster has no Node {node.node_name}: join it, or set kubernetes.node_name"
            )
            impact = Impact.DRIFT if node.kubernetes.exclude else Impact.DOWN
            absent = Finding("node.absent", summary, "absent", node.node_name, impact=impact)
            hear(node.name, [absent])
            continue
        hear(node.name, nodes.assess(view, node, item, labels[node.name]))
        if not node.kubernetes.exclude:
            hear(node.name, node_health.prerequisites(view, node, item))
            hear(node.name, mig.assess(view, node, item))
            hear(node.name, node_health.assess(view, node, item) if is_installed else ())
    if is_installed:
        hear(None, health.assess(view))
        names = {node.node_name: node.name for node in view.inventory.nodes.values()}
        for name, finding in symptoms.assess(view):
            found[names.get(name or "")].append(finding)
    return found
