"""Whether this tool installs Fabric Manager on a node, and whether its packages are right."""

from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.model.finding import Finding
from provisioner.packaging import catalog, package_names
from provisioner.packaging.versions import upstream


def manages_fabric_manager(node: Node, facts: Facts) -> bool:
    wanted = node.driver.owner == "host" and node.fabric_manager.enabled is not False
    return wanted and bool(facts.gpus.nvswitches)


def fabric_package_problem(facts: Facts) -> Finding | None:
    """The driver's repair fixes this, so that the two are only ever installed as a pair."""
    if not _installed_versions(facts):
        summary = "NVSwitches need Fabric Manager, or CUDA fails, and it is not installed"
        return Finding("fabric_manager.missing", summary, "none", _wanted_version(facts))
    if mismatch := fabric_version_mismatch(facts):
        return mismatch
    installed = package_names.without_transitional(facts.packages.installed)
    lacking = " and ".join(name for name in catalog.NVLINK5 if name not in installed)
    if facts.gpus.nvlink5 and lacking:
        summary = f"Fabric Manager needs {lacking} for NVLink 5"
        return Finding("fabric_manager.missing", summary, f"no {lacking}", lacking)
    return None


def fabric_version_mismatch(facts: Facts) -> Finding | None:
    found, wanted = _installed_versions(facts), _wanted_version(facts)
    if not found or found == {wanted}:
        return None
    observed = ", ".join(sorted(found))
    summary = f"Fabric Manager {observed} cannot start beside driver {wanted}"
    return Finding("fabric_manager.version", summary, observed, wanted)


def _installed_versions(facts: Facts) -> set[str]:
    installed = package_names.without_transitional(facts.packages.installed)
    return {
        upstream(installed[name]) for name in installed if catalog.FABRIC_MANAGER.fullmatch(name)
    }


def _wanted_version(facts: Facts) -> str:
    return facts.driver.library or "the driver's"
