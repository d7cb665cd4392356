"""The driver: installed as wanted, with a module for the next boot, loaded and answering."""

from collections.abc import Iterator
from dataclasses import replace

from provisioner.catalog import gpus
from provisioner.components.boot.fixes import Reboot
from provisioner.components.driver import outage
from provisioner.components.driver.removal import refuse_runfile
from provisioner.components.driver.repair import Problem, reboot_to_load, repair, signed_alternative
from provisioner.components.fabric_manager.installation import (
    fabric_package_problem,
    manages_fabric_manager,
)
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages.interruption import interrupted_transaction
from provisioner.components.secure_boot import key_setup, trust
from provisioner.model.finding import Disruption, Finding, Impact, Later, Refusal
from provisioner.model.kernel_module import Module
from provisioner.model.values import seconds
from provisioner.packaging import catalog
from provisioner.packaging.catalog import Flavor
from provisioner.packaging.versions import branch, satisfies


def assess(node: Node, facts: Facts) -> Iterator[Finding | Later]:
    if node.driver.owner == "external":
        yield from _assess_external(node, facts)
    elif node.driver.owner == "host":
        refuse_runfile(facts)
        flavors = _acceptable_flavors(node, facts)
        yield from _unlisted_devices(node, facts)
        if problem := _on_disk(node, facts, flavors):
            yield from repair(problem, node, facts, flavors)
        elif module := facts.boot.module:
            yield from _in_memory(node, facts, module, flavors)


def _assess_external(node: Node, facts: Facts) -> Iterator[Finding]:
    """Someone else's driver gets the same findings, and no fix."""
    flavors = tuple(flavor for flavor in gpus.EITHER if node.driver.flavor in ("auto", flavor))
    if problem := _on_disk(node, facts, flavors):
        yield problem.finding
    elif module := facts.boot.module:
        for item in _in_memory(node, facts, module, flavors):
            if isinstance(item, Finding):
                yield replace(item, fix=None)


def _acceptable_flavors(node: Node, facts: Facts) -> tuple[Flavor, ...]:
    """The flavours that the inventory, the branch and every GPU accept, the preferred one first."""
    number = branch(node.driver.version)
    devices = {gpu.device for gpu in facts.gpus.pci}
    kinds = sorted(set(map(gpus.architecture, devices)), key=lambda kind: kind.name)
    for kind in kinds:
        if not kind.first_branch <= number <= kind.last_branch:
            old = number > kind.last_branch
            wanted = f"{kind.last_branch} or older" if old else f"{kind.first_branch} or newer"
            summary = f"{kind.name} GPUs need branch {wanted}, not {number}: change driver.version"
            raise Refusal("driver.unsupported_gpu", summary, str(number), wanted)
    flavors = [
        flavor
        for flavor in gpus.branch_flavors(number)
        if node.driver.flavor in ("auto", flavor) and all(flavor in kind.flavors for kind in kinds)
    ]
    if not flavors:
        needs = " and ".join(
            f"{k.name} GPUs need {k.flavors[0]}" for k in kinds if len(k.flavors) == 1
        )
        summary = f"{needs} modules, and driver.flavor is {node.driver.flavor}: no driver fits"
        raise Refusal("driver.unsupported_gpu", summary, node.driver.flavor, needs)
    present = facts.driver.loaded or facts.boot.module
    if present:
        flavors.sort(key=lambda flavor: flavor != present.flavor)
    return tuple(flavors)


def _unlisted_devices(node: Node, facts: Facts) -> Iterator[Finding]:
    """A branch that does not list a GPU is never installed for it, but may be seen to run it."""
    number, loaded = branch(node.driver.version), facts.driver.loaded
    answering = {gpu.address for gpu in facts.gpus.answering}
    for device in sorted({gpu.device for gpu in facts.gpus.pci}):
        first = gpus.FIRST_LISTED_BRANCH.get(device, 0)
        if number >= first:
            continue
        wanted = f"{first} or newer"
        summary = (
            f"NVIDIA lists the {gpus.model(device)} from branch {first} on, and not in {number}"
        )
        all_answer = all(gpu.address in answering for gpu in facts.gpus.pci if gpu.device == device)
        if not (loaded and satisfies(loaded.version, node.driver.version) and all_answer):
            summary += ": change driver.version"
            raise Refusal("driver.unsupported_gpu", summary, str(number), wanted)
        summary += ", although it answers"
        yield Finding("driver.unsupported_gpu", summary, str(number), wanted, "warning")


def _on_disk(node: Node, facts: Facts, flavors: tuple[Flavor, ...]) -> Problem | None:
    """The first thing that is wrong with the installed driver."""
    wanted = node.driver.version
    library = facts.driver.library
    module = facts.boot.module
    if library is None:
        summary = "no NVIDIA driver is installed"
        return Problem(Finding("driver.missing", summary, "none", wanted or "any"))
    if wanted and not satisfies(library, wanted):
        summary = f"driver {library} is installed, not {wanted}"
        return Problem(Finding("driver.version", summary, library, wanted))
    if module is None or module.version != library:
        return Problem(_no_module(facts, library), lacks_module=True)
    if module.flavor not in flavors:
        summary = f"has {module.flavor} modules, and needs {flavors[0]} ones"
        return Problem(Finding("driver.flavor", summary, module.flavor, flavors[0]))
    if node.driver.modules not in ("auto", module.kind):
        summary = f"has {module.kind} modules, but the inventory says {node.driver.modules}"
        return Problem(Finding("driver.modules", summary, module.kind, node.driver.modules))
    if not facts.driver.has_smi or (node.persistence and not facts.driver.persistenced):
        tool = "nvidia-persistenced" if facts.driver.has_smi else "nvidia-smi"
        return Problem(Finding("driver.incomplete", f"{tool} is not installed", f"no {tool}", tool))
    installed = facts.packages.installed
    if any(catalog.in_lockstep(name, installed[name]) for name in facts.packages.broken):
        # It is finished as a choice of driver, so that no part of it comes in another version.
        interrupted = interrupted_transaction(node, facts)
        return Problem(interrupted) if interrupted else None
    if manages_fabric_manager(node, facts) and (finding := fabric_package_problem(facts)):
        return Problem(finding, driver_may_stay=True)
    return None


def _no_module(facts: Facts, library: str) -> Finding:
    module = facts.boot.module
    observed = f"module {module.version}" if module else "no module"
    summary = f"the next kernel, {facts.boot.next}, has {observed} for driver {library}"
    if facts.gpus.answering:
        summary = f"works now, but will not survive the next reboot: {summary}"
        return Finding("driver.next_boot", summary, observed, library)
    return Finding("driver.module_missing", summary, observed, library)


def _in_memory(
    node: Node, facts: Facts, module: Module, flavors: tuple[Flavor, ...]
) -> Iterator[Finding | Later]:
    """Judge the loaded driver. This may ask for a reboot, so the next kernel must have `module`."""
    loaded, wanted = facts.driver.loaded, module.version
    problem: Finding | None
    if not loaded or loaded.version != wanted:
        problem = outage.wrong_module(facts, wanted)
    elif loaded.flavor not in flavors:
        summary = f"the {loaded.flavor} module is loaded, but the {module.flavor} one is installed"
        impact = Impact.DRIFT if facts.gpus.answering else Impact.DOWN
        problem = Finding("driver.mismatch", summary, loaded.flavor, module.flavor, impact=impact)
    elif facts.boot.setup.rivals_loaded and len(facts.gpus.answering) < len(facts.gpus.pci):
        summary = f"{' and '.join(facts.boot.setup.rivals_loaded)} holds a GPU"
        problem = Finding("kernel.nouveau_loaded", summary, "loaded", "not loaded")
    else:
        problem = None
        yield from outage.silent_gpus(node, facts)
    if not trust.accepts(facts, module):
        if problem:
            yield problem
        if request := signed_alternative(node, facts, flavors):
            summary = "Secure Boot refuses the DKMS module, and signed ones are on offer"
            yield replace(trust.UNTRUSTED, summary=summary, package_request=request)
            if problem:
                yield reboot_to_load(wanted)
        else:
            yield from key_setup.steps_to_accept(node, facts, module)
    elif problem:
        fix = Reboot(facts.host.boot_id, seconds(node.reboot_timeout))
        yield replace(problem, fix=fix, disruption=Disruption.REBOOT)
