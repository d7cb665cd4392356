"""Undo what we did for a setting that is gone, or for a driver that has changed."""

from collections.abc import Iterator

from provisioner.components.dcgm import names
from provisioner.components.dcgm.facts import DcgmFacts
from provisioner.components.dcgm.fixes import UndoDcgm
from provisioner.components.dcgm.installation import wanted_variants
from provisioner.components.dcgm.probe import UNITS
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.model.finding import Disruption, Finding, Later, PackageRequest
from provisioner.packaging.questions import Transaction


def assess(node: Node, facts: Facts) -> Iterator[Finding | Later]:
    dcgm = facts.dcgm
    if not dcgm:
        return
    unwanted = sorted(name for name in dcgm.our_packages if not _is_wanted(name, node, facts))
    removable = tuple(name for name in unwanted if _may_go(name, node, dcgm, facts))
    stop, disable = _units_to_undo(node, dcgm, removable)
    disown = tuple(name for name in unwanted if name not in removable)
    request = PackageRequest(Transaction(remove=removable), removes_ours=removable)
    if stop or disable or disown:
        listed = ", ".join(dict.fromkeys([*stop, *disable, *disown]))
        summary = f"this tool set up {listed}, which the inventory no longer asks for"
        yield Finding(
            "dcgm.unwanted",
            summary,
            listed,
            "undone",
            fix=UndoDcgm(stop, disable, disown),
            disruption=Disruption.RESTART if stop else Disruption.SAFE,
        )
        # The packages have no scripts that would stop or disable their services.
        if removable:
            yield Later("remove DCGM's packages", Disruption.SAFE, package_request=request)
    elif removable:
        listed = ", ".join(removable)
        summary = f"this tool installed {listed}, which the node no longer needs"
        yield Finding("dcgm.unwanted", summary, listed, "removed", package_request=request)


def _is_wanted(package: str, node: Node, facts: Facts) -> bool:
    if package == names.EXPORTER:
        return node.dcgm.exporter
    if node.dcgm.enabled and names.VARIANT.fullmatch(package):
        variants = wanted_variants(node, facts)
        return package in variants or not variants
    return node.dcgm.enabled


def _may_go(package: str, node: Node, dcgm: DcgmFacts, facts: Facts) -> bool:
    """It is installed, and nobody has held it, asked for it, or added a part that needs it."""
    packages = facts.packages
    in_use = set(filter(names.ANY.fullmatch, packages.installed)) - dcgm.our_packages
    in_use |= dcgm.our_packages & {*node.packages, *(packages.held - packages.our_holds)}
    if package not in packages.installed or package in in_use:
        return False
    if package == names.EXPORTER:
        return True
    if variant := names.VARIANT.fullmatch(package):
        return not any(name.endswith(variant[1]) or name == names.ALL_VARIANTS for name in in_use)
    return not in_use


def _units_to_undo(
    node: Node, dcgm: DcgmFacts, removable: tuple[str, ...]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Those to stop, and those to disable. The exporter comes first, since it wants the engine."""
    stop, disable = [], []
    services = (
        (UNITS["exporter"], node.dcgm.exporter, names.EXPORTER),
        (UNITS["engine"], node.dcgm.enabled, names.CORE),
    )
    for unit_names, is_wanted, package in services:
        if is_wanted:
            continue
        for name in unit_names:
            unit = dcgm.units.get(name)
            goes_with_package = package in removable and name == unit_names[0]
            was_started_by_us = name in dcgm.our_units and not dcgm.our_units[name]
            if unit and unit.active and (goes_with_package or was_started_by_us):
                stop.append(name)
            if name in dcgm.our_units or (goes_with_package and unit and unit.state == "enabled"):
                disable.append(name)
    return tuple(stop), tuple(disable)
