"""GB200 and GB300 trays: every GPU in the rack's fabric, and IMEX at the driver's version.

IMEX's unit is never started from here. It has to stay masked where the DRA driver runs its own.
"""

from collections.abc import Iterator
from dataclasses import replace

from provisioner.components.driver.choice import choose_driver
from provisioner.components.fabric_manager.health import fabric_fault
from provisioner.components.fabric_manager.probe import RACK_GPUS
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.model.finding import Deferred, Finding, Refusal
from provisioner.model.kernel_module import Module
from provisioner.packaging import package_names
from provisioner.packaging.versions import satisfies, upstream


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    if node.driver.owner == "guest" or not any(gpu.device in RACK_GPUS for gpu in facts.gpus.pci):
        return
    was_asked = facts.fabric_manager.states is not None and not facts.gpus.nvswitches
    if was_asked and facts.gpus.answering and node.fabric_manager.enabled is not False:
        advice = "see the Fabric Manager that runs on the rack's switch trays"
        if fault := fabric_fault(facts.fabric_manager, advice):
            yield fault
    if (
        facts.driver.library
        and not facts.packages.from_first_release
        and node.driver.owner != "operator"
    ):
        yield from _version(node, facts, facts.driver.library)


def _version(node: Node, facts: Facts, library: str) -> Iterator[Finding]:
    installed, module = (
        package_names.without_transitional(facts.packages.installed),
        facts.boot.module,
    )
    found = {
        upstream(v) for name, v in installed.items() if package_names.purpose(name) == "nvidia-imex"
    }
    if not found:
        summary = "IMEX is not installed, so no job can use NVLink beyond this tray"
        yield Finding("imex.missing", summary, "none", library, "warning")
        return
    if found == {library}:
        return
    observed = ", ".join(sorted(found))
    summary = f"IMEX {observed} does not match driver {library}: NVLink jobs across trays fail"
    problem = Finding("imex.version", summary, observed, library)
    if not (module and _is_driver_as_wanted(node, module, library)):
        # The change of driver that is due takes IMEX along.
        yield problem
        return
    try:
        request = choose_driver(node, facts, (module.flavor,), driver_may_stay=True)
    except (Refusal, Deferred):
        yield problem
        raise
    # IMEX is no reason to change the driver.
    yield replace(problem, package_request=request if request.driver == library else None)


def _is_driver_as_wanted(node: Node, module: Module, library: str) -> bool:
    wanted = node.driver
    return (
        wanted.owner == "host"
        and satisfies(library, wanted.version)
        and module.version == library
        and wanted.flavor in ("auto", module.flavor)
        and wanted.modules in ("auto", module.kind)
    )
