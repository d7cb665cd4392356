"""Converge each Node's labels and taints."""

from collections.abc import Iterator

from provisioner.cluster import merge
from provisioner.cluster.client.errors import ClusterError
from provisioner.cluster.client.fields import advertised, labels_of
from provisioner.cluster.client.record import remember
from provisioner.cluster.client.tools import Tools
from provisioner.cluster.desired import drivers
from provisioner.cluster.merge import Document
from provisioner.cluster.steps import Phase, Step, View, poll
from provisioner.components.node import Node
from provisioner.model.finding import Disruption, Finding
from provisioner.model.values import seconds

# These say that a node is unfit or leaving, and are Kubernetes' own to lift.
_SYSTEM_TAINTS = ("node.kubernetes.io/", "node.cloudprovider.", "ToBeDeleted", "karpenter.sh/")


def assess(view: View, node: Node, item: Document, wanted: dict[str, str]) -> Iterator[Finding]:
    yield from _labels(view, node, item, wanted)
    if not (taints := _taints(item)) or node.kubernetes.exclude:
        return
    names = ", ".join(f"{taint['key']}:{taint['effect']}" for taint in taints)
    summary = f"pods without a toleration cannot run here: {names}"

    def untaint(current: Document) -> Document:
        current["spec"]["taints"] = [
            t for t in current["spec"].get("taints", ()) if t not in taints
        ]
        return current

    if node.kubernetes.remove_taints:
        run = lambda: view.live.tools.edit(path(node), untaint)  # noqa: E731
        step = Step(f"remove the taints {names}", Phase.FOUNDATIONS, run)
        yield Finding("node.taints", summary, names, "none", fix=step)
    elif any(
        taint["key"] != "nvidia.com/gpu" or node.toolkit.refuse_env_requests for taint in taints
    ):
        yield Finding("node.taints", summary, names, "none", "warning")


def path(node: Node) -> str:
    return f"/api/v1/nodes/{node.node_name}"


def relabel(tools: Tools, node: Node, changes: dict[str, str | None]) -> None:
    def change(item: Document | None) -> Document:
        if not item:
            raise ClusterError(f"the Node {node.node_name} has left the cluster")
        labels = (labels_of(item) | changes).items()
        item["metadata"]["labels"] = {name: value for name, value in labels if value is not None}
        return item

    tools.edit(path(node), change)


def _taints(item: Document) -> list[Document]:
    return [
        taint
        for taint in item["spec"].get("taints", ())
        if taint["effect"] != "PreferNoSchedule" and not taint["key"].startswith(_SYSTEM_TAINTS)
    ]


def _labels(view: View, node: Node, item: Document, wanted: dict[str, str]) -> Iterator[Finding]:
    key, present, tools = f"node/{node.node_name}", labels_of(item), view.live.tools
    result = merge.merged(present, wanted, view.live.record.get(key))
    if result == present:
        # A label that someone else had set already stays theirs.
        view.settled[key] = {name: True for name in view.live.record.get(key, ()) if name in wanted}
        return
    changes = {n: result.get(n) for n in {*present, *result} if present.get(n) != result.get(n)}
    serves = advertised(item)
    moves = bool(
        serves and drivers.LABEL in changes and drivers.LABEL in present and changes[drivers.LABEL]
    )

    def run() -> None:
        earlier = view.live.record.get(key, {})
        remember(tools, {key: {**earlier, **dict.fromkeys(changes, True)}})
        relabel(tools, node, changes)
        if moves:
            _await_new_driver(view, node, serves)

    lines = tuple(merge.diff(present, result))
    step = Step(
        "set the node's labels", Phase.MIG if moves else Phase.LABELS, run, lines, not moves
    )
    stops = moves or (node.kubernetes.exclude and (serves or node.node_name in view.live.gpu_pods))
    state = "keep it out of" if node.kubernetes.exclude else "fit its place in"
    yield Finding(
        "node.labels",
        f"its labels do not {state} the Operator's work",
        ", ".join(f"{name}={present.get(name, '')}" for name in sorted(changes)),
        ", ".join(f"{name}={value or ''}" for name, value in sorted(changes.items())),
        fix=step,
        disruption=Disruption.RESTART if stops else Disruption.SAFE,
    )


def _await_new_driver(view: View, node: Node, before: dict[str, int]) -> None:
    """The next node waits for this one. Its GPUs first go, and must then come back."""
    tools, limit = view.live.tools, seconds(view.cluster.timeout)
    poll(lambda: advertised(tools.get(path(node))) != before, min(limit, 120))
    if not poll(lambda: advertised(tools.get(path(node))) == before, limit):
        raise ClusterError("the node's GPUs were not back within cluster.timeout")
