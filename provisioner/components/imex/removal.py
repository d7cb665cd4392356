"""Undo what we did for an `imex.domain` that is gone."""

from collections.abc import Iterator

from provisioner.components.driver.staying import module_that_stays
from provisioner.components.facts import Facts
from provisioner.components.imex.fixes import UndoImex
from provisioner.components.node import Node
from provisioner.model.finding import Disruption, Finding, Later, PackageRequest
from provisioner.packaging.questions import Transaction


def assess(node: Node, facts: Facts) -> Iterator[Finding | Later]:
    imex, packages = facts.imex, facts.packages
    if node.imex.domain or not (imex and imex.service):
        return
    held_by_others = packages.held - packages.our_holds
    removable = (imex.our_packages & packages.installed.keys()) - held_by_others
    disown = tuple(sorted(imex.our_packages - removable))
    unit = imex.service.unit
    is_live = imex.service.is_running or bool(unit and unit.state == "enabled")
    names = tuple(sorted(removable))
    request = PackageRequest(Transaction(remove=names), removes_ours=names, is_dispensable=True)
    if imex.has_record or disown or (removable and is_live):
        retire = imex.is_our_service or bool(removable)
        must_stop = retire and imex.service.is_running
        yield Finding(
            "imex.unwanted",
            "this tool set up IMEX's service, which the inventory no longer asks for",
            "set up",
            "undone",
            fix=UndoImex(retire, disown),
            disruption=Disruption.RESTART if must_stop else Disruption.SAFE,
        )
        if removable:
            yield Later("remove IMEX's package", Disruption.RESTART, package_request=request)
    elif removable and _is_driver_settled(node, facts):
        listed = ", ".join(names)
        summary = f"this tool installed {listed}, which the inventory no longer asks for"
        yield Finding("imex.unwanted", summary, listed, "removed", package_request=request)


def _is_driver_settled(node: Node, facts: Facts) -> bool:
    """A change of driver takes the package along, so it is removed only afterwards."""
    return node.driver.owner != "host" or module_that_stays(node, facts) is not None
