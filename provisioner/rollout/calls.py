"""The variables that make a playbook call one function on a node."""

from provisioner.components import subscription
from provisioner.engine import variables
from provisioner.engine.variables import Variables
from provisioner.inventory.model import Node
from provisioner.remote.arguments import name_of
from provisioner.remote.probe import DEADLINE_SECONDS


def call(name: str, seconds: int, **arguments: object) -> Variables:
    return {
        "provisioner_call": name,
        "provisioner_arguments": arguments,
        "provisioner_timeout": seconds,
    }


def probe_call(node: Node) -> Variables:
    red_hat = subscription.is_wanted(node)
    certificate = node.secure_boot.signing.certificate
    probe = call(
        "probe.collect",
        DEADLINE_SECONDS + 60,
        peer_to_peer=node.gpus.peer_to_peer,
        red_hat=red_hat,
        certificate=certificate and certificate.content,
        arguments=[*map(name_of, node.kernel.args), *["iommu"] * bool(node.kernel.iommu)],
        sandbox=node.hosts_virtual_machines,
    )
    return probe | (variables.network(node) if red_hat else {})
