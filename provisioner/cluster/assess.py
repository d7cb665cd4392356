"""Run every check, on the cluster as a whole and on each of its nodes."""

from collections import defaultdict
from collections.abc import Iterable

from provisioner.clock import Clock
from provisioner.cluster.checks import (
    driver_upgrades,
    gitops,
    health,
    mig,
    mig_strategy,
    mke,
    node_driver,
    node_health,
    nodes,
    objects,
    openshift,
    prerequisites,
    releases,
    symptoms,
)
from provisioner.cluster.client.live import Live
from provisioner.cluster.client.tools import Tools
from provisioner.cluster.merge import dig
from provisioner.cluster.steps import View
from provisioner.components.node import Node
from provisioner.inventory.model import Inventory
from provisioner.model.finding import Finding, Impact, Refusal

# By the inventory's name for the node. None is the cluster as a whole.
Findings = dict[str | None, list[Finding]]


def look(inventory: Inventory, tools: Tools, selected: list[Node], clock: Clock) -> View:
    """A fresh view, in which the versions that really run replace those of the inventory."""
    live = Live(tools)
    cluster = tools.cluster.model_copy(update={"version": live.version})
    if cluster.sandbox == "kubevirt":
        running = dig(live.kubevirt, "status", "observedKubeVirtVersion")
        if running:
            kubevirt = cluster.kubevirt.model_copy(update={"version": running})
            cluster = cluster.model_copy(update={"kubevirt": kubevirt})
    if cluster.platform == "openshift" and openshift.has_dra_in_cluster_policy(live):
        cluster = cluster.with_dra_in_cluster_policy()
    return View(inventory, cluster, live, selected, clock)


def assess(view: View) -> Findings:
    found: Findings = defaultdict(list)
    release_check = gitops.assess if view.wanted.deployed_by else releases.assess
    for check in (prerequisites.assess, mke.assess, objects.assess, release_check):
        found[None] += _collect(check(view))
    found[None] += _collect(mig_strategy.assess(view))
    has_operator = _has_operator(view)
    for node in view.selected:
        found[node.name] += _assess_node(view, node, has_operator)
    if has_operator:
        found[None] += _collect(health.assess(view))
        found[None] += _collect(driver_upgrades.assess(view))
        inventory_names = {node.node_name: node.name for node in view.inventory.nodes.values()}
        for node_name, finding in symptoms.assess(view):
            # A pod on a Node that the inventory lacks counts against the cluster as a whole.
            found[inventory_names.get(node_name or "")].append(finding)
    return found


def assess_node(view: View, node: Node) -> list[Finding]:
    """One node alone, without the symptoms of its pods."""
    return _assess_node(view, node, _has_operator(view))


def _has_operator(view: View) -> bool:
    return bool(view.policy) or releases.is_operator_settled(view)


def _assess_node(view: View, node: Node, has_operator: bool) -> list[Finding]:
    item = view.live.nodes.get(node.node_name)
    if not item and node.is_only_under_slurm:
        return []
    if not item:
        summary = f"the cluster has no Node {node.node_name}: join it, or set kubernetes.node_name"
        impact = Impact.DRIFT if node.kubernetes.exclude else Impact.DOWN
        return [Finding("node.absent", summary, "absent", node.node_name, impact=impact)]
    if node.slurm and not view.inventory.origin(node.name, ("kubernetes", "exclude")):
        summary = (
            "it is a Node of the cluster, and under Slurm too: set kubernetes.exclude to false "
            "for it to serve both, or to true for the Operator to keep off it"
        )
        return [Finding("node.under_slurm", summary, blocks=True)]
    findings = _collect(nodes.assess(view, node, item, view.wanted.labels[node.name]))
    if node.kubernetes.exclude:
        return findings
    findings += _collect(node_health.prerequisites(view, node, item))
    findings += _collect(mig.assess(view, node, item))
    if has_operator:
        findings += _collect(node_driver.assess(view, node, item))
        findings += _collect(node_health.assess(view, node, item))
    return findings


def _collect(check: Iterable[Finding]) -> list[Finding]:
    """Run one check. A Refusal ends it, and becomes its last finding."""
    findings = []
    try:
        for finding in check:
            findings.append(finding)
    except Refusal as refusal:
        findings.append(refusal.finding)
    return findings
