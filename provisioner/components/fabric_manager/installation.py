"""Whether this tool installs Fabric Manager on a node, and whether its packages are right."""

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.model.finding import Finding
from provisioner.packaging import catalog, package_names
from provisioner.packaging.versions import upstream


def manages_fabric_manager(node: Node, facts: Facts) -> bool:
    wanted = node.driver.owner == "host" and node.fabric_manager.enabled is not False
    return wanted and bool(facts.gpus.nvswitches) and facts.fabric_manager is not None


def fabric_package_problem(facts: Facts) -> Finding | None:
    """The driver's choice mends this, so that the two are only ever installed as a pair."""
    installed = package_names.real(facts.packages.installed)
    library = facts.driver.library or "the driver's"
    found = {upstream(v) for n, v in installed.items() if catalog.FABRIC_MANAGER.fullmatch(n)}
    if not found:
        summary = "NVSwitches need Fabric Manager, or CUDA fails, and it is not installed"
        return Finding("fabric_manager.missing", summary, "none", library)
    if found != {library}:
        observed = ", ".join(sorted(found))
        summary = f"Fabric Manager {observed} cannot start beside driver {library}"
        return Finding("fabric_manager.version", summary, observed, library)
    if lacking := " and ".join(
        n for n in catalog.NVLINK5 if facts.gpus.nvlink5 and n not in installed
    ):
        summary = f"Fabric Manager needs {lacking} for NVLink 5"
        return Finding("fabric_manager.missing", summary, f"no {lacking}", lacking)
    return None
