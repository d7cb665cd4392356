"""What is where: the versions on one node, as every report gives them."""

from collections.abc import Mapping
from dataclasses import dataclass

from provisioner.components.facts import Facts
from provisioner.packaging import catalog
from provisioner.packaging.package_names import without_transitional
from provisioner.packaging.versions import numbers, upstream


@dataclass(frozen=True)
class NodeVersions:
    """The fields are those of the JSON. What the node does not have is None."""

    os: str
    kernel: str  # the running one
    driver_loaded: str | None
    driver_installed: str | None  # on the host, so never the Operator's
    toolkit: str | None
    fabric_manager: str | None


def versions_of(facts: Facts) -> NodeVersions:
    return NodeVersions(
        os=facts.host.os,
        kernel=facts.boot.running,
        driver_loaded=facts.driver.loaded.version if facts.driver.loaded else None,
        driver_installed=facts.driver.library,
        toolkit=toolkit_among(facts.packages.installed),
        fabric_manager=fabric_manager_among(facts.packages.installed),
    )


def toolkit_among(packages: Mapping[str, str]) -> str | None:
    return next((upstream(packages[name]) for name in catalog.TOOLKIT if name in packages), None)


def fabric_manager_among(packages: Mapping[str, str]) -> str | None:
    real = without_transitional(packages)
    found = [upstream(real[name]) for name in real if catalog.FABRIC_MANAGER.fullmatch(name)]
    return max(found, key=numbers, default=None)
