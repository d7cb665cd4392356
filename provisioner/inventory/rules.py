"""Rules across a node's settings."""

from collections.abc import Iterator

from provisioner.catalog import gpus, versions
from provisioner.inventory.model import Node


def broken(node: Node) -> Iterator[tuple[str, str]]:
    """The setting to point at, and what to do about it."""
    yield from _driver(node)
    if node.toolkit.owner != "host":
        for setting, value in (
            ("toolkit.version", node.toolkit.version),
            ("toolkit.refuse_env_requests", node.toolkit.refuse_env_requests),
            ("runtime.default", node.runtime.default),
        ):
            if value:
                yield setting, f"has no effect with toolkit.owner: {node.toolkit.owner}"
    if node.runtime.kind == "none" and node.runtime.default:
        yield "runtime.default", "has no effect with runtime.kind: none"
    for name in ("cuda", "toolkit"):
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
    if driver.modules == "prebuilt":
        if driver.source == "nvidia":
            yield "driver.modules", "prebuilt modules come from Ubuntu, not driver.source: nvidia"
        if (node.os or "").startswith("debian"):
            yield "driver.modules", f"prebuilt modules come from Ubuntu, but os is {node.os}"
    if not driver.version:
        yield "driver.version", 'is required: give a branch such as "580", or a full version'
        return
    branch = versions.branch(driver.version)
    if driver.flavor != "auto" and driver.flavor not in gpus.branch_flavors(branch):
        yield "driver.flavor", f"driver.version {branch} has no {driver.flavor} modules"
    floor, cuda = node.gpus.min_cuda, gpus.CUDA.get(branch)
    if floor and cuda and versions.numbers(cuda) < versions.numbers(floor):
        yield "gpus.min_cuda", f"is {floor}, but driver.version {branch} runs CUDA up to {cuda}"
