"""All that an inventory makes its nodes and its cluster download."""

from collections.abc import Iterator

from provisioner.catalog import gpus, operator
from provisioner.cluster.checks import smoke
from provisioner.cluster.desired import drivers, images, manifests
from provisioner.components.node import Node
from provisioner.inventory.model import Inventory
from provisioner.packaging import catalog as packages
from provisioner.packaging import distributions
from provisioner.packaging.catalog import Origin
from provisioner.packaging.distributions import Distribution
from provisioner.packaging.versions import branch

KINDS = ("repositories", "packages", "charts", "images")
Items = Iterator[tuple[str, str]]


def needed(inventory: Inventory, nodes: list[Node]) -> dict[str, list[str]]:
    """A node without an `os` may run any. Packages are named without their dependencies."""
    found = set(_cluster(inventory))
    kinds = {(node.intent, node.os): node for node in nodes if node.managed}
    for node in kinds.values():
        known = distributions.find(node.os or "")
        for system in [known] if known else distributions.DISTRIBUTIONS.values():
            found.update(_node(node, system))
    return {kind: sorted(item for own, item in found if own == kind) for kind in KINDS}


def _node(node: Node, system: Distribution) -> Items:
    is_apt, wanted = system.manager == "apt", []
    if is_apt:
        parts = f"{','.join(system.suites)} {','.join(system.components)}"
        yield "repositories", f"{system.archive_url} {parts}"
    else:
        yield "repositories", f"{node.os or system.name} {','.join(system.components)}"
        if (pool := drivers.pool_of(node)).vault:
            yield "repositories", f"{distributions.VAULT_URL}/{pool.os.removeprefix('rocky-')}"
        wanted += [packages.VERSIONLOCK] * node.pin
    if node.toolkit.owner == "host":
        yield "repositories", f"{distributions.TOOLKIT_URL}/stable/{'deb' if is_apt else 'rpm'}"
        version = f"={node.toolkit.version}" if node.toolkit.version else ""
        wanted += [name + version for name in packages.TOOLKIT]
    if node.driver.owner in ("host", "operator"):
        wanted += ["linux-headers-*"] if is_apt else ["kernel-devel", "kernel-headers"]
    if node.driver.owner == "host":
        origins: list[Origin] = ["distro", "nvidia"] if is_apt else ["nvidia"]
        if not is_apt and system.has_own_driver and node.driver.source == "distro":
            origins = ["distro"]
            yield "repositories", f"{node.os or system.name} Extensions,Supplementary"
        for origin in (origin for origin in origins if node.driver.source in ("auto", origin)):
            if origin == "nvidia":
                yield "repositories", f"{distributions.CUDA_URL}/{system.cuda_folder}"
            wanted += _driver(node, system, origin)
        if not is_apt and node.driver.modules != "prebuilt" and "distro" not in origins:
            # A node that was set up from a mirror's plain `10` goes on reading it.
            for folder in (system.epel_folder, system.version):
                yield "repositories", f"{distributions.EPEL_URL}/{folder}/Everything"
        wanted += ["mokutil", "openssl"]
    yield from (("packages", f"{system.name} {name}") for name in wanted)


def _driver(node: Node, system: Distribution, origin: Origin) -> Iterator[str]:
    number, driver = branch(node.driver.version), node.driver
    for flavor in (f for f in gpus.branch_flavors(number) if driver.flavor in ("auto", f)):
        recipe = system.recipes(origin, number, flavor)[0]
        yield from (*recipe.required, *recipe.optional)
        yield from [recipe.dkms, "dkms"] * (driver.modules != "prebuilt")
        yield from [f"{recipe.prebuilt}*"] * bool(recipe.prebuilt and driver.modules != "dkms")
        manager = recipe.fabric_manager
        if manager and node.fabric_manager.enabled is not False:
            yield from (manager, *packages.NVLINK5)


def _cluster(inventory: Inventory) -> Items:
    cluster = inventory.cluster
    if not (cluster and cluster.operator.version) or cluster.platform == "openshift":
        return
    yield "charts", f"{operator.REPOSITORY} gpu-operator {cluster.operator.version}"
    own = [smoke.SAMPLE] if cluster.platform == "mke" else [smoke.UBUNTU, smoke.CUDA]
    if cluster.sandbox == "edera":
        own = [f"docker.io/{manifests.EDERA_IMAGE}", manifests.EDERA_ZONE["dev.edera/kernel"]]
    if cluster.vram_plugin.version:
        yield "charts", f"{operator.VRAM_CHART} {cluster.vram_plugin.version}"
        own.append(operator.VRAM_CHART.removeprefix("oci://").replace("/charts/", "/images/"))
    yield from (("images", image) for image in (*images.needed(inventory, cluster), *own))
