"""All that an inventory makes its nodes and its cluster download."""

from collections.abc import Iterator

from provisioner.catalog import gpus, operator
from provisioner.cluster.desired import edera, images, smoke_tests
from provisioner.components.dcgm import names as dcgm
from provisioner.components.driver_extras import names as extras
from provisioner.components.imex import names as imex
from provisioner.components.kubernetes.cluster_settings import Cluster
from provisioner.components.node import Node
from provisioner.components.repositories.vault import needs_vault
from provisioner.inventory.model import Inventory
from provisioner.packaging import catalog, distributions
from provisioner.packaging.catalog import Origin
from provisioner.packaging.distributions import Distribution
from provisioner.packaging.versions import branch


def needed(inventory: Inventory, nodes: list[Node]) -> dict[str, list[str]]:
    """A node without an `os` may run any. Packages are named without their dependencies."""
    repositories: set[str] = set()
    packages: set[str] = set()
    unlike_nodes = {(node.intent, node.os): node for node in nodes if node.managed}
    for node in unlike_nodes.values():
        known = distributions.find(node.os or "")
        systems = [known] if known else distributions.DISTRIBUTIONS.values()
        for system in systems:
            repositories.update(_repositories(node, system))
            packages.update(f"{system.name} {name}" for name in _packages(node, system))
    charts: set[str] = set()
    image_names: set[str] = set()
    cluster = inventory.cluster
    if cluster and cluster.operator.version and cluster.platform != "openshift":
        charts.update(_charts(cluster))
        image_names.update(_images(inventory, cluster))
    return {
        "repositories": sorted(repositories),
        "packages": sorted(packages),
        "charts": sorted(charts),
        "images": sorted(image_names),
    }


def _driver_origins(node: Node, system: Distribution) -> list[Origin]:
    """Where the host's driver may come from."""
    origins: list[Origin] = ["nvidia"]
    if system.manager == "apt":
        origins = ["distro", "nvidia"]
    elif system.has_own_driver and node.driver.source == "distro":
        origins = ["distro"]
    return [origin for origin in origins if node.driver.source in ("auto", origin)]


def _repositories(node: Node, system: Distribution) -> Iterator[str]:
    is_apt = system.manager == "apt"
    release = node.os or system.name
    components = ",".join(system.components)
    if is_apt:
        yield f"{system.archive_url} {','.join(system.suites)} {components}"
    else:
        yield f"{release} {components}"
        if needs_vault(node):
            yield f"{system.vault_url}/{release.partition('-')[2]}"
    if node.toolkit.owner == "host":
        yield f"{distributions.TOOLKIT_URL}/stable/{'deb' if is_apt else 'rpm'}"
    if node.dcgm.enabled:
        yield f"{distributions.CUDA_URL}/{system.cuda_folder}"
    if node.driver.owner != "host":
        return
    origins = _driver_origins(node, system)
    if "nvidia" in origins:
        yield f"{distributions.CUDA_URL}/{system.cuda_folder}"
    if is_apt:
        return
    if "distro" in origins:
        yield f"{release} Extensions,Supplementary"
    elif system.epel_folder and node.driver.modules != "prebuilt":
        # DKMS is in EPEL. A node that was set up from a mirror's plain `10` goes on reading that.
        for folder in (system.epel_folder, system.version):
            yield f"{distributions.EPEL_URL}/{folder}/Everything"


def _packages(node: Node, system: Distribution) -> Iterator[str]:
    is_apt = system.manager == "apt"
    yield from node.packages
    if node.pin and not is_apt:
        yield catalog.VERSIONLOCK
    if node.toolkit.owner == "host":
        for name in catalog.TOOLKIT:
            yield f"{name}={node.toolkit.version}" if node.toolkit.version else name
    if node.dcgm.enabled:
        driver_branch = branch(node.driver.version) if node.driver.version else None
        yield from dcgm.may_be_needed(driver_branch, node.dcgm.exporter)
    if node.driver.owner in ("host", "operator"):
        if is_apt:
            yield "linux-headers-*"
        else:
            yield from _kernel_packages(system)
    if node.driver.owner == "host":
        for origin in _driver_origins(node, system):
            yield from _driver_packages(node, system, origin)
        if system.can_enroll_keys:
            yield from ("mokutil", "openssl")


def _kernel_packages(system: Distribution) -> Iterator[str]:
    """What a module is built with, for each line of kernels but that of 64k pages."""
    for line in system.kernels:
        if line.suffix:
            continue
        yield f"{line.package}-devel"
        if line.headers:
            yield line.headers
        if line.driver_needs_extra_modules:
            yield f"{line.package}-{line.extra_modules}"
        if line.toolset:
            yield f"{line.toolset}-gcc-c++"


def _driver_packages(node: Node, system: Distribution, origin: Origin) -> Iterator[str]:
    driver = node.driver
    driver_branch = branch(driver.version)
    for flavor in gpus.branch_flavors(driver_branch):
        if driver.flavor not in ("auto", flavor):
            continue
        recipe = system.recipes(origin, driver_branch, flavor)[0]
        yield from (*recipe.required, *recipe.optional)
        for extra in driver.extras:
            yield from extras.to_install(system, recipe.libraries, extra)
        if driver.modules != "prebuilt":
            yield from (recipe.dkms, "dkms")
            if system.manager == "dnf":
                # `apply` asks for it by name, since no package of the driver depends on it.
                yield "gcc-c++"
        if recipe.prebuilt and system.prebuilt_modules_from and driver.modules != "dkms":
            yield f"{recipe.prebuilt}*"
        if node.imex.domain and (name := imex.package(recipe, driver_branch)):
            yield name
        if recipe.fabric_manager and node.fabric_manager.enabled is not False:
            yield from (recipe.fabric_manager, *catalog.NVLINK5)


def _charts(cluster: Cluster) -> Iterator[str]:
    yield f"{operator.REPOSITORY} gpu-operator {cluster.operator.version}"
    if cluster.vram_plugin.version:
        yield f"{operator.VRAM_CHART} {cluster.vram_plugin.version}"


def _images(inventory: Inventory, cluster: Cluster) -> Iterator[str]:
    yield from images.needed(inventory, cluster)
    if cluster.sandbox == "edera":
        yield from (f"docker.io/{edera.CUDA_IMAGE}", edera.ZONE_ANNOTATIONS["dev.edera/kernel"])
    elif cluster.platform == "mke":
        yield smoke_tests.SAMPLE
    else:
        yield from (smoke_tests.UBUNTU, smoke_tests.CUDA)
    if cluster.vram_plugin.version:
        yield operator.VRAM_CHART.removeprefix("oci://").replace("/charts/", "/images/")
