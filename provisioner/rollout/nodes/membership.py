"""What a node's cluster has to say about a change of the node."""

from collections.abc import Sequence

from provisioner.cluster.checks import environment
from provisioner.cluster.client.errors import ClusterError
from provisioner.cluster.client.live import Live
from provisioner.cluster.client.tools import Tools
from provisioner.components.kubernetes.facts import Membership
from provisioner.components.toolkit.config import is_about_to_refuse
from provisioner.status import Status


def ask_cluster(statuses: Sequence[Status]) -> None:
    """Before a node refuses GPU requests by environment, see whether its cluster relies on them."""
    live = None
    error = ""  # after the first, the cluster is not tried again
    for status in statuses:
        node, facts = status.node, status.facts
        if not (node.cluster and facts and is_about_to_refuse(node, facts)):
            continue
        if node.kubernetes.exclude and not facts.has_kubelet:
            status.observe_membership(Membership())
            continue
        if live is None:
            live = Live(Tools(node.cluster))
        obstacle = ""
        try:
            if not error and node.node_name in live.nodes:
                obstacle = environment.obstacle(live, node.node_name)
        except ClusterError as failure:
            error = str(failure)
        status.observe_membership(Membership(error, obstacle))


def assume_no_obstacle(statuses: Sequence[Status]) -> None:
    """For a role, which is given no cluster and must not try kubectl's current one."""
    for status in statuses:
        if status.facts:
            status.observe_membership(Membership())
