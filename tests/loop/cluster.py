"""A fake fleet's cluster, with findings that a test gives it, and the real `cluster apply`."""

from collections import defaultdict
from types import SimpleNamespace

from provisioner.cli.confirming import if_confirmed
from provisioner.cli.options import Options
from provisioner.cluster.client.live import Live
from provisioner.cluster.steps import Effect, Phase, Step, View
from provisioner.model.finding import Disruption, Finding
from provisioner.rollout.cluster.apply import apply
from provisioner.rollout.cluster.node_locks import NodeLocks
from provisioner.rollout.cluster.run import ClusterRun
from provisioner.rollout.cluster.survey import ClusterSurvey
from provisioner.rollout.permission import Permission
from tests.loop.fleet import Result


class Cluster:
    """Has each finding until its step has run."""

    def __init__(self, fleet):
        self.fleet, self.clock, self.history = fleet, fleet.clock, fleet.history
        self.api = fleet.join_kubernetes()
        self.findings = {}  # by the text of the step, with the node that each is about
        self.ran = []
        self.gpu_pods = {}
        self.operands = ["a pod of the Operator"]
        self.views = {}  # the last one of each node

    def needs(
        self,
        text,
        phase,
        node=None,
        level="safe",
        gate=False,
        action=lambda: None,
        obstacle=None,
        **effect,
    ):
        """`effect` has the sets of Nodes of an Effect."""

        def run():
            self.history.record(node, "change")
            self.ran.append(text)
            action()
            del self.findings[text]

        step = Step(text, phase, run, gate=gate, effect=Effect(**effect), obstacle=obstacle)
        finding = Finding("cluster.object", text, fix=step, disruption=Disruption[level.upper()])
        self.findings[text] = (node, finding)

    def needs_layouts(self, action=lambda: None):
        for name in self.fleet.machines:
            self.needs(name, Phase.MIG, name, "restart", action=action)

    def start_pod(self, node):
        self.gpu_pods[node] = [{"metadata": {"name": "trainer"}}]

    # These three stand in for those of provisioner.cluster.assess.

    def look(self, inventory, tools, selected, clock):
        live = SimpleNamespace(
            nodes=Live(tools).nodes,
            gpu_pods=dict(self.gpu_pods),
            operands=self.operands,
            record={},
            operator=None,
        )
        return View(inventory, inventory.cluster, live, selected, clock)

    def assess(self, view):
        found = defaultdict(list)
        for node, finding in list(self.findings.values()):
            found[node].append(finding)
        return found

    def assess_node(self, view, node):
        self.views[node.name] = view
        return self.assess(view)[node.name]

    def apply(
        self,
        allow="restart",
        ignore_busy=False,
        limit=None,
        prompt=None,
        break_lock=False,
        **rollout,
    ):
        fleet = self.fleet
        fleet.settings["rollout"] = rollout
        inventory, identity = fleet.inventory(), fleet.identity(break_lock)
        context = fleet.context(inventory, identity, drains=False)
        selected = [inventory.nodes[name] for name in limit or inventory.nodes]
        survey = ClusterSurvey(inventory, self.api, selected, self.clock, identity)
        survey.look()
        node_locks = NodeLocks(context)
        if warning := node_locks.connect(survey.nodes):
            survey.warn(warning)
        permission = Permission(Disruption[allow.upper()], ignore_busy)
        if prompt:
            options = Options((fleet.folder,), None, False)
            permission = if_confirmed(permission, options, survey.statuses)
            prompt()
        apply(ClusterRun(context, survey, permission, node_locks))
        return Result({status.name: status for status in survey.statuses})
