"""The faults that a node's GPUs get in a turn of `cluster apply`, which only the host can tell."""

from collections.abc import Sequence

from provisioner.components.facts import parse
from provisioner.components.gpus import assess as gpus
from provisioner.components.health import assess as health
from provisioner.components.host.journal import GateRecord, parse_gate
from provisioner.components.node import Node
from provisioner.engine.calls import Probe
from provisioner.engine.events import Failure
from provisioner.model.finding import Finding, Trait
from provisioner.model.reply import FactsError
from provisioner.rollout.cluster.run import ClusterRun
from provisioner.rollout.schedulers.protocol import Owed
from provisioner.rollout.turns import keeping_out

GATE = "gate"  # in what is owed: the faults that the node came with


def on_arrival(run: ClusterRun, node: Node) -> Owed:
    """What to record before the node leaves service."""
    came_with = keeping_out.symptoms(_faults(run, node))
    return {GATE: GateRecord(came_with).as_stored()} if came_with else {}


def new_faults(run: ClusterRun, node: Node, owed: Owed) -> list[Finding]:
    came_with = parse_gate(owed.get(GATE)).came_with
    return [fault for fault in _faults(run, node) if keeping_out.is_new(fault, came_with)]


def failure(node: Node, faults: Sequence[Finding]) -> Failure:
    advice = (
        f"`provisioner apply --limit {node.name} --allow reboot` repairs what it can. Once that is "
        "mended, run `provisioner cluster apply`"
    )
    return keeping_out.failure(faults, advice)


def _faults(run: ClusterRun, node: Node) -> list[Finding]:
    """A node that SSH does not reach is judged by the cluster alone."""
    if not (run.node_locks.uses_ssh and node.managed and node.health.enabled):
        return []
    outcome = run.context.engine.call({node: Probe.of(node)})[node.name]
    if outcome.failure:
        return [] if outcome.failure.unreachable else [_unread(outcome.failure.cause)]
    try:
        facts = parse(outcome.reply["probe"])
    except FactsError as error:
        return [_unread(str(error))]
    # A GPU that has stopped answering has no health to read.
    gone = [finding for finding in gpus.assess(node, facts) if finding.has(Trait.GPU_GONE)]
    return keeping_out.down([*health.assess(node, facts), *gone])


def _unread(cause: str) -> Finding:
    return Finding("health.unread", f"the health of its GPUs cannot be read: {cause}", unknown=True)
