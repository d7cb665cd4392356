"""Which object brings each pool's driver.

A driver pod restarts when its Node changes to another object, so the objects that exist are kept
wherever they can be. Without a cluster to look at, the result depends on the inventory alone.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import count

from provisioner.catalog import operator
from provisioner.cluster.client.drivers import Driver, RunningDrivers
from provisioner.cluster.desired import drivers
from provisioner.cluster.desired.drivers import Pool
from provisioner.cluster.merge import Document, dig
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.components.node import Node
from provisioner.inventory.model import Inventory

Members = dict[Pool, set[str]]  # each pool's Nodes


@dataclass(frozen=True)
class PoolDriver:
    """An NVIDIADriver of ours."""

    name: str
    pool: Pool  # with its version filled in, if the inventory gives none and one is known


@dataclass(frozen=True)
class Arrangement:
    # The values under `driver` for the chart's own driver, which has every Node without our label.
    # None if it is to have no such driver.
    of_chart: Document | None = None
    named: dict[Pool, PoolDriver] = field(default_factory=dict)
    needs_nvidia_drivers: bool = False
    left_to_others: frozenset[str] = frozenset()  # Nodes that someone else's NVIDIADriver selects

    def name_for(self, node: Node) -> str | None:
        """The NVIDIADriver of ours that the node is to be labelled for, if any."""
        if node.driver.owner != "operator" or node.node_name in self.left_to_others:
            return None
        named = self.named.get(drivers.pool_of(node))
        return named.name if named else None


def from_inventory(inventory: Inventory, cluster: Cluster) -> Arrangement:
    names = drivers.pools(inventory)
    if not names or cluster.platform == "openshift":
        return Arrangement()
    if len(names) == 1 and not _declines_charts_driver(cluster):
        [pool] = names
        return Arrangement(pool.chart_settings(cluster), needs_nvidia_drivers=cluster.uses_dra)
    named = {pool: PoolDriver(name, _with_version(pool, cluster)) for pool, name in names.items()}
    # With GitOps, the inventory itself keeps the chart's driver until its Nodes have left it.
    keeps_default = dig(cluster.operator.values, "driver", "nvidiaDriverCRD", "deployDefaultCR")
    of_chart: Document | None = (
        {} if keeps_default and cluster.chart >= operator.POLICY_PER_DRIVER else None
    )
    return Arrangement(of_chart, named, needs_nvidia_drivers=True)


def _declines_charts_driver(cluster: Cluster) -> bool:
    stated = dig(cluster.operator.values, "driver", "nvidiaDriverCRD") or {}
    uses_nvidia_drivers = stated.get("enabled") or cluster.uses_dra
    return bool(uses_nvidia_drivers) and stated.get("deployDefaultCR") is False


def _with_version(pool: Pool, cluster: Cluster, running: str = "") -> Pool:
    """An NVIDIADriver has no default version."""
    stated = str(dig(cluster.operator.values, "driver", "version") or "")
    usual = operator.tag("driver", cluster.operator.version or "")
    return replace(pool, version=pool.version or stated or running or usual)


def from_cluster(
    inventory: Inventory,
    cluster: Cluster,
    running: RunningDrivers,
    systems_differ: bool,
    shared: Document,
) -> Arrangement:
    """`shared` is the release's `driver` section, with the inventory's values laid over it."""
    usual = from_inventory(inventory, cluster)
    if not usual.named and usual.of_chart is None:
        return usual
    ours = [driver for driver in running.by_name.values() if driver.is_ours]
    if running.uses_nvidia_drivers:
        # Going back to a ClusterPolicy's driver would take the driver from every Node at once.
        was_switched_off = not (running.by_name or running.pods)
        is_usable = running.of_chart and drivers.can_become(running.of_chart.spec, shared)
        chart_will_do = not ours and (is_usable or was_switched_off)
    else:
        # A ClusterPolicy takes the OS of any one GPU node for all, even that of an excluded one.
        stated = dig(cluster.operator.values, "driver", "nvidiaDriverCRD", "enabled")
        chart_will_do = cluster.uses_dra or stated or not systems_differ
    if not usual.named and chart_will_do:
        needed = usual.needs_nvidia_drivers or running.uses_nvidia_drivers
        others = _nodes_of_others(running)
        return replace(usual, needs_nvidia_drivers=needed, left_to_others=others)
    return _with_nvidia_drivers(inventory, cluster, running, shared)


def _nodes_of_others(running: RunningDrivers) -> frozenset[str]:
    others = [d for d in running.by_name.values() if not (d.is_ours or d.is_the_charts)]
    return frozenset(node for driver in others for node in driver.nodes)


def _with_nvidia_drivers(
    inventory: Inventory, cluster: Cluster, running: RunningDrivers, shared: Document
) -> Arrangement:
    left_to_others = _nodes_of_others(running)
    members: Members = {}
    for node in inventory.serving:
        if node.driver.owner == "operator" and node.node_name not in left_to_others:
            members.setdefault(drivers.pool_of(node), set()).add(node.node_name)
    wanted = {
        pool: _with_version(pool, cluster, _version_on(nodes, running))
        for pool, nodes in members.items()
    }

    # Only from v26.7 can the chart's NVIDIADriver stand beside others.
    default = running.of_chart
    if default and not default.spec.get("default"):
        default = None
    usable = [d for d in running.by_name.values() if d.is_ours or d is default]
    usable = [driver for driver in usable if drivers.can_become(driver.spec, shared)]
    listed = {node.node_name for node in inventory.nodes.values()}
    kept = _kept(members, wanted, usable, listed, shared)

    of_chart = None
    if default and default.nodes:
        of_chart = drivers.as_chart_settings(default.spec, shared)  # until its Nodes have left it
    named = {}
    taken = set(running.by_name)
    for pool, usual_name in drivers.pools(inventory).items():
        if default and kept.get(pool) is default:
            of_chart = wanted[pool].chart_settings(cluster)
        elif pool in kept:
            named[pool] = PoolDriver(kept[pool].name, wanted[pool])
        elif pool in members:
            name = _free_name(usual_name, wanted[pool], taken)
            named[pool] = PoolDriver(name, wanted[pool])
            taken.add(name)
    return Arrangement(of_chart, named, True, left_to_others)


def _version_on(nodes: set[str], running: RunningDrivers) -> str:
    """The version that most of these Nodes have now."""
    serving = [driver for driver in running.by_name.values() if driver.nodes & nodes]
    if not serving:
        return running.policy_version
    return str(max(serving, key=lambda driver: len(driver.nodes & nodes)).spec.get("version", ""))


def _kept(
    members: Members,
    wanted: dict[Pool, Pool],
    usable: list[Driver],
    listed: set[str],
    shared: Document,
) -> dict[Pool, Driver]:
    """The drivers that go on: by preference, those that the pools' Nodes have now."""
    pairs = [(pool, driver) for pool in members for driver in usable]
    pairs.sort(key=lambda pair: -len(members[pair[0]] & pair[1].nodes))

    def is_right(pool: Pool, driver: Driver) -> bool:
        is_related = members[pool] & driver.nodes or driver.name.startswith(pool.short_name)
        return wanted[pool].is_served_by(driver.spec, shared) and bool(
            is_related or driver.is_the_charts
        )

    def serves_it_already(pool: Pool, driver: Driver) -> bool:
        return bool(members[pool] & driver.nodes) and is_right(pool, driver)

    def can_be_updated(pool: Pool, driver: Driver) -> bool:
        # Nodes outside the inventory follow the chart's driver, as they do with one pool.
        nodes = driver.nodes & listed if driver.is_the_charts else driver.nodes
        is_named_for_version = drivers.as_name(str(driver.spec.get("version"))) in driver.name
        return bool(nodes) and nodes <= members[pool] and not is_named_for_version

    kept: dict[Pool, Driver] = {}
    for suits in (serves_it_already, can_be_updated, is_right):
        for pool, driver in pairs:
            if pool not in kept and driver not in kept.values() and suits(pool, driver):
                kept[pool] = driver
    return kept


def _free_name(usual: str, pool: Pool, taken: Iterable[str]) -> str:
    with_version = drivers.as_name(f"{pool.short_name}-{pool.version}")
    for name in (usual, with_version):
        if name not in taken:
            return name
    return next(name for n in count(2) if (name := f"{with_version}-{n}") not in taken)
