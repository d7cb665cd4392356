"""IMEX's package is at the driver's version. On a rack's tray, that needs no setting."""

from collections.abc import Iterator
from dataclasses import replace

from provisioner.components.driver.choice import choose_driver
from provisioner.components.driver.staying import module_that_stays
from provisioner.components.fabric_manager.probe import RACK_GPUS
from provisioner.components.facts import Facts
from provisioner.components.imex.installation import installed_versions
from provisioner.components.node import Node
from provisioner.model.finding import Deferred, Finding, Refusal


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    library = facts.driver.library
    is_tray = any(gpu.device in RACK_GPUS for gpu in facts.gpus.pci)
    if not (library and (is_tray or node.imex.domain)):
        return
    if node.driver.owner in ("operator", "guest") or facts.packages.from_first_release:
        return
    found = installed_versions(facts)
    if not found:
        summary = "IMEX is not installed, so no job can use NVLink beyond this tray"
        missing = Finding("imex.missing", summary, "none", library)
        if node.imex.domain:
            yield from _with_request(missing, node, facts)
        else:
            yield replace(missing, severity="warning")
    elif found != {library}:
        observed = ", ".join(sorted(found))
        summary = f"IMEX {observed} does not match driver {library}: NVLink jobs across trays fail"
        yield from _with_request(Finding("imex.version", summary, observed, library), node, facts)


def _with_request(problem: Finding, node: Node, facts: Facts) -> Iterator[Finding]:
    module = module_that_stays(node, facts)
    if not module or node.driver.owner != "host":
        # The change of driver that is due takes IMEX along.
        yield problem
        return
    try:
        request = choose_driver(node, facts, (module.flavor,), driver_may_stay=True)
    except (Refusal, Deferred):
        yield problem
        raise
    if request.driver == module.version:
        yield replace(problem, package_request=request)
        return
    # IMEX is no reason to change the driver.
    advice = f"It is on offer only with driver {request.driver}: set driver.version to that"
    yield replace(problem, summary=f"{problem.summary}\n{advice}")
