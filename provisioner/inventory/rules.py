"""Rules across a node's settings."""

from collections.abc import Iterator

from provisioner.catalog import gpus
from provisioner.components.node import Node
from provisioner.inventory import firmware
from provisioner.packaging import distributions, versions


def broken(node: Node) -> Iterator[tuple[str, str]]:
    """The setting to point at, and what to do about it."""
    if not node.cluster:
        for name in sorted(node.kubernetes.model_fields_set - {"node_name"}):
            yield f"kubernetes.{name}", "has no effect without a `cluster` section"
    if not node.managed:
        return
    yield from _driver(node)
    yield from _rhel(node)
    site = node.execution_node
    if site.ssh and site.receptor:
        yield "execution_node.receptor", "cannot be used together with execution_node.ssh"
    if site.receptor and not site.socket:
        yield "execution_node.socket", "is required with execution_node.receptor"
    yield from firmware.broken(
        node.driver.owner, node.kernel, node.secure_boot, node.fabric_manager
    )
    yield from _passthrough(node)
    if node.toolkit.owner != "host":
        for setting, value in (
            ("toolkit.version", node.toolkit.version),
            ("toolkit.refuse_env_requests", node.toolkit.refuse_env_requests),
            ("runtime.default", node.runtime.default),
        ):
            through_chart = node.cluster and node.toolkit.owner == "operator"
            if value and not (through_chart and setting == "toolkit.refuse_env_requests"):
                yield setting, f"has no effect with toolkit.owner: {node.toolkit.owner}"
    if node.runtime.kind == "none" and node.runtime.default:
        yield "runtime.default", "has no effect with runtime.kind: none"
    for name in ("cuda", "toolkit", "epel"):
        repository = getattr(node.repositories, name)
        if repository.url and not repository.url.startswith("https:") and not repository.key:
            yield (
                f"repositories.{name}.key",
                f"is required when repositories.{name}.url is not https, since the key could "
                "not be trusted if it came from there",
            )
    if node.repositories.distro.key and not node.repositories.distro.url:
        yield "repositories.distro.url", "is required with repositories.distro.key"
    if (node.proxy.username or node.proxy.no_proxy) and not node.proxy.url:
        yield "proxy.url", "is required with the other proxy settings"
    if node.proxy.password and not node.proxy.username:
        yield "proxy.username", "is required with proxy.password"


def _driver(node: Node) -> Iterator[tuple[str, str]]:
    driver = node.driver
    system = distributions.find(node.os or "")
    if driver.owner == "operator":
        if node.persistence:
            yield "persistence", "is the driver container's business with driver.owner: operator"
        if driver.version and "." not in driver.version:
            yield "driver.version", "must be a full version with driver.owner: operator"
    if driver.owner == "host" and system:
        if driver.source == "distro" and not system.has_own_driver:
            yield "driver.source", f"cannot be distro: {node.os} takes its driver from NVIDIA"
        if driver.modules == "prebuilt" and system.id == "debian":
            yield "driver.modules", f"{node.os} has no prebuilt modules"
        if (driver.modules, driver.source, system.id) == ("prebuilt", "nvidia", "ubuntu"):
            yield "driver.modules", "prebuilt modules come from Ubuntu, not driver.source: nvidia"
    if not driver.version:
        if driver.owner == "host":
            yield "driver.version", 'is required: give a branch such as "580", or a full version'
        return
    branch = versions.branch(driver.version)
    if driver.flavor != "auto" and driver.flavor not in gpus.branch_flavors(branch):
        yield "driver.flavor", f"driver.version {branch} has no {driver.flavor} modules"
    floor, cuda = node.gpus.min_cuda, gpus.CUDA.get(branch)
    if floor and cuda and versions.numbers(cuda) < versions.numbers(floor):
        yield "gpus.min_cuda", f"is {floor}, but driver.version {branch} runs CUDA up to {cuda}"


def _passthrough(node: Node) -> Iterator[tuple[str, str]]:
    if node.driver.owner == "guest":
        if node.persistence:
            yield "persistence", "needs a driver on the host, but driver.owner is guest"
        if node.toolkit.owner != "none":
            yield "toolkit.owner", "must be none with driver.owner: guest"
    if node.hosts_virtual_machines:
        if node.persistence:
            yield "persistence", "would hold the GPUs open, which cluster.sandbox: kubevirt forbids"
        if node.kernel.iommu is False:
            yield "kernel.iommu", "must be on with cluster.sandbox: kubevirt"
        if node.driver.version and versions.branch(node.driver.version) < gpus.FIRST_DRA_BRANCH:
            floor = gpus.FIRST_DRA_BRANCH
            yield "driver.version", f"must be {floor} or later with cluster.sandbox: kubevirt"


def _rhel(node: Node) -> Iterator[tuple[str, str]]:
    rhel = node.rhel
    if rhel.activation_key and not rhel.org:
        yield "rhel.org", "is required with rhel.activation_key"
    if rhel.activation_key and (rhel.username or rhel.password):
        yield "rhel.activation_key", "cannot be used together with rhel.username and rhel.password"
    elif bool(rhel.username) != bool(rhel.password):
        yield f"rhel.{'password' if rhel.username else 'username'}", "is required for a login"
    if node.repositories.distro.url and (node.os or "").startswith(("rhel", "rocky")):
        yield "repositories.distro.url", f"is for Ubuntu and Debian, but os is {node.os}"
