"""GB200 and GB300 trays: every GPU in the rack's fabric, and IMEX at the driver's version.

IMEX's unit is never started from here. It has to stay masked where the DRA driver runs its own.
"""

from collections.abc import Iterator
from dataclasses import replace

from provisioner.components.driver import choice as driver_choice
from provisioner.components.fabric_manager.health import fabric_fault
from provisioner.components.fabric_manager.probe import RACK_GPUS
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.model.finding import Deferred, Finding, Refusal
from provisioner.packaging import package_names
from provisioner.packaging.versions import satisfies, upstream


def assess(node: Node, facts: Facts) -> Iterator[Finding]:
    if node.driver.owner == "guest" or not any(gpu.device in RACK_GPUS for gpu in facts.gpus.pci):
        return
    was_asked = facts.fabric_manager and facts.fabric_manager.query and not facts.gpus.nvswitches
    if (
        facts.fabric_manager
        and was_asked
        and facts.gpus.answering
        and node.fabric_manager.enabled is not False
    ):
        advice = "see the Fabric Manager that runs on the rack's switch trays"
        if fault := fabric_fault(facts.fabric_manager, advice):
            yield fault
    if facts.driver.library and facts.packages.has_relations and node.driver.owner != "operator":
        yield from _version(node, facts, facts.driver.library)


def _version(node: Node, facts: Facts, library: str) -> Iterator[Finding]:
    installed, module = package_names.real(facts.packages.installed), facts.boot.module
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
    # Any other change of the driver takes IMEX along.
    is_settled = node.driver.owner == "host" and satisfies(library, node.driver.version)
    if not (is_settled and module and module.version == library):
        yield problem
        return
    is_as_wanted = node.driver.flavor in ("auto", module.flavor) and node.driver.modules in (
        "auto",
        "dkms" if module.dkms else "prebuilt",
    )
    try:
        package_request = (
            driver_choice.choose(node, facts, (module.flavor,), is_sound=True)
            if is_as_wanted
            else None
        )
    except (Refusal, Deferred):
        yield problem
        raise
    # IMEX is no reason to change the driver.
    yield replace(
        problem,
        package_request=package_request
        if package_request and package_request.driver == library
        else None,
    )
