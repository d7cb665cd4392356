"""Rules across the driver's settings, and between those and the node's system."""

from provisioner.catalog import gpus
from provisioner.components.component import BrokenRules
from provisioner.components.node import Node
from provisioner.packaging import distributions, versions


def broken(node: Node) -> BrokenRules:
    driver = node.driver
    if driver.owner == "host":
        yield from _unavailable_on_system(node)
        if not driver.version:
            yield "driver.version", 'is required: give a branch such as "580", or a full version'
    if driver.owner == "operator" and driver.version and "." not in driver.version:
        yield "driver.version", "must be a full version with driver.owner: operator"
    distribution = distributions.find(node.os or "")
    if driver.owner == "operator" and distribution and distribution.lacks_operator_image:
        yield "driver.owner", f"cannot be operator: NVIDIA has no driver container for {node.os}"
    if driver.version:
        yield from _unavailable_in_branch(node)


def _unavailable_on_system(node: Node) -> BrokenRules:
    driver = node.driver
    distribution = distributions.find(node.os or "")
    if distribution is None:
        return
    if driver.source == "distro" and not distribution.has_own_driver:
        yield "driver.source", f"cannot be distro: {node.os} takes its driver from NVIDIA"
    if driver.modules == "prebuilt" and not distribution.prebuilt_modules_from:
        yield "driver.modules", f"{node.os} has no prebuilt modules"
    only_its_own = distribution.prebuilt_modules_from == ("distro",)
    if driver.modules == "prebuilt" and driver.source == "nvidia" and only_its_own:
        yield (
            "driver.modules",
            f"prebuilt modules come from {distribution.id.title()}, not driver.source: nvidia",
        )


def _unavailable_in_branch(node: Node) -> BrokenRules:
    branch = versions.branch(node.driver.version)
    flavor = node.driver.flavor
    if flavor != "auto" and flavor not in gpus.branch_flavors(branch):
        yield "driver.flavor", f"driver.version {branch} has no {flavor} modules"
    wanted = node.gpus.min_cuda
    highest = gpus.CUDA.get(branch)
    if wanted and highest and versions.numbers(highest) < versions.numbers(wanted):
        yield "gpus.min_cuda", f"is {wanted}, but driver.version {branch} runs CUDA up to {highest}"
