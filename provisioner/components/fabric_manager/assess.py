"""Fabric Manager: at the driver's version, in the wanted mode, and with every GPU in the fabric."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from provisioner.components.fabric_manager.fixes import ConfigureFabric
from provisioner.components.fabric_manager.health import fabric_fault
from provisioner.components.fabric_manager.installation import (
    fabric_package_problem,
    fabric_version_mismatch,
    manages_fabric_manager,
)
from provisioner.components.fabric_manager.probe import MODE, SOCKET
from provisioner.components.facts import Facts
from provisioner.components.gpus.usage import OWN_DAEMONS, workloads
from provisioner.components.node import Node
from provisioner.components.packages.families import family
from provisioner.components.repositories.sources import find_offers
from provisioner.model.finding import Disruption, Finding, Later, PackageRequest
from provisioner.model.unit import Unit
from provisioner.packaging.questions import Transaction

_STOPPED = Finding(
    "fabric_manager.stopped",
    "NVSwitches need Fabric Manager, or CUDA fails, and it is not running",
    "not running",
    "running",
)


def assess(node: Node, facts: Facts) -> Iterator[Finding | Later]:
    settings, unit = node.fabric_manager, facts.driver.fabric_manager
    if settings.enabled is False or node.driver.owner == "guest":
        return
    if not facts.gpus.nvswitches:
        if settings.enabled is True or settings.mode == "partitioned":
            summary = "the inventory expects NVSwitches, and there are none: nothing is installed"
            yield Finding("fabric_manager.no_switch", summary, "0", "1 or more")
    elif manages_fabric_manager(node, facts):
        yield from _kernel_module(node, facts)
        if not fabric_package_problem(facts):
            yield from _service(node, facts)
            return
        if facts.gpus.answering and not (unit and unit.active):
            yield _stopped(unit)
        if settings.mode == "partitioned" and facts.driver.loaded:
            yield Later(
                "restart Fabric Manager in partitioned mode",
                Disruption.RESTART,
                mends=("fabric_manager.mode",),
            )
    elif facts.gpus.answering:
        if not (unit and unit.active):
            if mismatch := fabric_version_mismatch(facts):
                yield mismatch
            yield _stopped(unit)
        else:
            # It is someone else's, and so is judged but not repaired.
            for finding in _service(node, facts):
                yield replace(finding, fix=None)


def _stopped(unit: Unit | None) -> Finding:
    if not (unit and unit.failed):
        return _STOPPED
    summary = "NVSwitches need Fabric Manager, or CUDA fails, and its unit has failed"
    return replace(_STOPPED, summary="\n".join([summary, *unit.log]))


def _kernel_module(node: Node, facts: Facts) -> Iterator[Finding]:
    """On NVLink 5, Fabric Manager reaches the switches through ib_umad."""
    release = facts.boot.next
    modules = facts.packages.modules.get(release)
    if not (facts.gpus.nvlink5 and modules and "ib_umad" in modules.lacks):
        return
    package = family(node, facts).extra_modules(release)
    summary = f"Fabric Manager needs the module ib_umad, which kernel {release} does not have"
    problem = Finding("fabric_manager.kernel_module", summary, "no ib_umad", package)
    offers, sources, _ = find_offers(node, facts, (), re.escape(package))
    if package in offers and package not in facts.packages.installed:
        yield replace(
            problem, package_request=PackageRequest(Transaction(install=(package,)), sources)
        )
        return
    cause = "reinstall it" if package in facts.packages.installed else "it is not on offer"
    problem = replace(problem, summary=f"{summary}. It belongs to {package}: {cause}")
    # On the running kernel, Fabric Manager's own state shows whether it manages without.
    if release == facts.boot.running:
        problem = replace(problem, severity="warning")
    yield problem


def _service(node: Node, facts: Facts) -> Iterator[Finding]:
    fabric = facts.fabric_manager
    unit = facts.driver.fabric_manager
    loaded = facts.driver.loaded
    settings = node.fabric_manager
    if not unit or unit.state == "masked" or fabric.settings is None:
        if not unit:
            cause = "its unit is missing: reinstall its package"
        elif unit.state == "masked":
            cause = "its unit is masked"
        else:
            cause = f"{fabric.config} is missing: reinstall its package"
        yield replace(_STOPPED, summary=f"Fabric Manager cannot start, since {cause}")
        return
    partitioned = settings.mode == "partitioned"
    wanted = {MODE: "1", SOCKET: settings.socket} if partitioned else {MODE: "0"}
    if fabric.socket_folder and not partitioned:
        wanted[SOCKET] = ""
    present = {MODE: "0", SOCKET: "", **fabric.settings}
    wrong = [key for key, value in wanted.items() if present[key] != value]
    can_start = bool(loaded and loaded.version == facts.driver.library)
    fix = ConfigureFabric(wanted, facts.gpus.nvlink5, can_start, reset=False)
    # Starting it trains the links anew, under whatever runs on them.
    busy = can_start and (unit.active or workloads(facts))
    with_fix = partial(Finding, fix=fix, disruption=Disruption.RESTART if busy else Disruption.SAFE)
    folder = f"d {posixpath.dirname(settings.socket)}\n" if partitioned else None

    if wrong:
        observed = ", ".join(f"{key}={present[key]}" for key in wrong)
        goal = ", ".join(f"{key}={wanted[key]}" for key in wrong)
        summary = f"Fabric Manager is not set up for {settings.mode} mode"
        finding = with_fix("fabric_manager.mode", summary, observed, goal)
        yield _with_reset(facts, finding, fix) if settings.reset_gpus and can_start else finding
    elif can_start and not unit.active:
        yield with_fix(_STOPPED.id, _stopped(unit).summary, _STOPPED.observed, _STOPPED.wanted)
    elif can_start and partitioned and not fabric.listens:
        summary = f"Fabric Manager does not listen on {settings.socket}"
        yield with_fix("fabric_manager.socket", summary, "no socket", settings.socket)
    elif node.driver.owner == "host" and (
        unit.state == "disabled"
        or fabric.socket_folder != folder
        or (facts.gpus.nvlink5 and not fabric.has_umad)
    ):
        summary = "Fabric Manager would not start at the next boot"
        yield Finding("fabric_manager.next_boot", summary, "not set up", "set up", fix=fix)
    # In partitioned mode, a GPU joins the fabric only with its partition.
    elif can_start and not partitioned and facts.gpus.answering and (fault := fabric_fault(fabric)):
        may_reset = settings.reset_gpus and not fault.unknown
        yield _with_reset(facts, fault, fix) if may_reset else fault


def _with_reset(facts: Facts, finding: Finding, fix: ConfigureFabric) -> Finding:
    """A reset waits until no process has a GPU open, since it could wedge that GPU."""
    names = {name for name in facts.gpus.users.values() if not OWN_DAEMONS.fullmatch(name)}
    if names:
        summary = f"{finding.summary}. The reset waits for {', '.join(sorted(names))} to end"
        return replace(finding, summary=summary, fix=None, waits=True)
    return replace(finding, fix=replace(fix, reset=True), disruption=Disruption.RESTART)
