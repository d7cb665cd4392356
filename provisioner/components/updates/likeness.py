"""Which nodes are alike, and the versions that they all get."""

from collections.abc import Hashable, Sequence

from provisioner.components.fabric_manager.installation import manages_fabric_manager
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages.families import family
from provisioner.components.updates.wanted import Proposal, Versions
from provisioner.model.finding import Trait
from provisioner.packaging.versions import PACKAGE_ORDER, kernel_order, numbers


def likeness(node: Node, facts: Facts, proposal: Proposal) -> Hashable:
    """Nodes for which this is equal can take the same packages from the same places."""
    module, own = facts.boot.module, proposal.versions
    # What keeps a node from the newest, such as an exclusion, must not give way to the others.
    is_limited = any(remark.has(Trait.LIMITS_UPDATE) for remark in proposal.remarks)
    # A run that installs a driver narrows its branch to one version, unless it updates drivers.
    version = node.driver.version if node.updates.driver else node.driver.version.partition(".")[0]
    return (
        facts.host.os,
        facts.host.machine,
        family(node, facts).flavour,
        node.kernel.upgrade,
        (node.driver.owner, version, node.driver.source),
        (module.flavor, module.kind) if module else None,
        manages_fabric_manager(node, facts),
        node.repositories.model_dump_json(),
        (own.driver, own.kernel) if is_limited else None,
    )


def common_versions(nodes: Sequence[tuple[Facts, Versions]]) -> Versions:
    """The newest that any of these like nodes has proposed.

    If none has, the oldest that they have: a version that someone put on one node by hand is no
    reason to move the others.
    """
    proposals = [proposal for _, proposal in nodes]
    drivers = [proposal.driver for proposal in proposals if proposal.driver]
    kernels = [proposal.kernel for proposal in proposals if proposal.kernel]
    oldest_driver = min((facts.driver.library or "" for facts, _ in nodes), key=numbers)
    oldest_kernel = min((facts.boot.next for facts, _ in nodes), key=kernel_order)
    order = PACKAGE_ORDER[nodes[0][0].distribution.manager]
    packages: dict[str, str] = {}
    for proposal in proposals:
        for name, version in proposal.packages.items():
            if packages.setdefault(name, version) != version:
                packages[name] = max(packages[name], version, key=order)
    return Versions(
        max(drivers, key=numbers, default=oldest_driver),
        max(kernels, key=kernel_order, default=oldest_kernel),
        packages,
    )
