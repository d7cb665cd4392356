"""Fabric Manager: at the driver's version, in the wanted mode, and with every GPU in the fabric."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from provisioner.components.fabric_manager.facts import Fabric
from provisioner.components.fabric_manager.fixes import ConfigureFabric
from provisioner.components.fabric_manager.probe import MODE, SOCKET
from provisioner.components.facts import Facts
from provisioner.components.gpus import assess as gpus
from provisioner.components.gpus import facts as nvidia
from provisioner.components.node import Node
from provisioner.components.packages.families import family
from provisioner.components.repositories import assess as repositories
from provisioner.model.finding import Disruption, Finding, Later, Wish
from provisioner.model.unit import Unit
from provisioner.packaging import catalog, package_names
from provisioner.packaging.questions import Request
from provisioner.packaging.versions import upstream

_STOPPED = Finding(
    "fabric_manager.stopped",
    "NVSwitches need Fabric Manager, or CUDA fails, and it is not running",
    "not running",
    "running",
)


def is_ours(node: Node, facts: Facts) -> bool:
    wanted = node.driver.owner == "host" and node.fabric_manager.enabled is not False
    return wanted and bool(facts.gpus.nvswitches) and facts.fabric_manager is not None


def package_problem(facts: Facts) -> Finding | None:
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


def assess(node: Node, facts: Facts) -> Iterator[Finding | Later]:
    settings, unit = node.fabric_manager, facts.driver.fabric_manager
    if settings.enabled is False or node.driver.owner == "guest":
        return
    if not facts.gpus.nvswitches:
        if settings.enabled is True or settings.mode == "partitioned":
            summary = "the inventory expects NVSwitches, and there are none: nothing is installed"
            yield Finding("fabric_manager.no_switch", summary, "0", "1 or more")
    elif facts.fabric_manager and is_ours(node, facts):
        yield from _kernel_module(node, facts)
        if not package_problem(facts):
            yield from _service(node, facts, facts.fabric_manager)
            return
        if facts.gpus.answering and not (unit and unit.active):
            yield _stopped(unit)
        if settings.mode == "partitioned" and facts.driver.loaded:
            yield Later("restart Fabric Manager in partitioned mode", Disruption.RESTART)
    elif facts.gpus.answering:
        if not (unit and unit.active):
            problem = package_problem(facts)
            yield from [problem] if problem and problem.id == "fabric_manager.version" else []
            yield _stopped(unit)
        elif facts.fabric_manager:
            yield from (replace(f, fix=None) for f in _service(node, facts, facts.fabric_manager))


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
    offers, sources, _ = repositories.offers(node, facts, (), re.escape(package))
    if package in offers and package not in facts.packages.installed:
        yield replace(problem, wish=Wish(Request(install=(package,)), sources))
        return
    cause = "reinstall it" if package in facts.packages.installed else "it is not on offer"
    problem = replace(problem, summary=f"{summary}. It belongs to {package}: {cause}")
    # On the running kernel, Fabric Manager's own state shows whether it manages without.
    yield problem if release != facts.boot.running else replace(problem, severity="warning")


def _service(node: Node, facts: Facts, fabric: Fabric) -> Iterator[Finding]:
    unit, loaded, settings = facts.driver.fabric_manager, facts.driver.loaded, node.fabric_manager
    if not unit or unit.state == "masked" or fabric.settings is None:
        cause = "its unit is masked" if unit else "its unit is missing: reinstall its package"
        if unit and unit.state != "masked":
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
    busy = can_start and (unit.active or gpus.workloads(facts))
    found = partial(Finding, fix=fix, disruption=Disruption.RESTART if busy else Disruption.SAFE)
    folder = f"d {posixpath.dirname(settings.socket)}\n" if partitioned else None

    if wrong:
        observed, goal = (", ".join(f"{k}={side[k]}" for k in wrong) for side in (present, wanted))
        summary = f"Fabric Manager is not set up for {settings.mode} mode"
        finding = found("fabric_manager.mode", summary, observed, goal)
        yield _with_reset(facts, finding, fix) if settings.reset_gpus and can_start else finding
    elif can_start and not unit.active:
        yield found(_STOPPED.id, _stopped(unit).summary, _STOPPED.observed, _STOPPED.wanted)
    elif can_start and partitioned and not fabric.listens:
        summary = f"Fabric Manager does not listen on {settings.socket}"
        yield found("fabric_manager.socket", summary, "no socket", settings.socket)
    elif node.driver.owner == "host" and (
        unit.state == "disabled"
        or fabric.socket_folder != folder
        or (facts.gpus.nvlink5 and not fabric.has_umad)
    ):
        summary = "Fabric Manager would not start at the next boot"
        yield Finding("fabric_manager.next_boot", summary, "not set up", "set up", fix=fix)
    # In partitioned mode, a GPU joins the fabric only with its partition.
    elif can_start and not partitioned and facts.gpus.answering and (fault := health(fabric)):
        mendable = settings.reset_gpus and not fault.unknown
        yield _with_reset(facts, fault, fix) if mendable else fault


def _with_reset(facts: Facts, finding: Finding, fix: ConfigureFabric) -> Finding:
    """No flag overrides this: a reset under a process can wedge the GPU."""
    names = {name for name in facts.gpus.users.values() if not gpus.OWN_DAEMONS.fullmatch(name)}
    if names:
        summary = f"{finding.summary}. The reset waits for {', '.join(sorted(names))} to end"
        return replace(finding, summary=summary, fix=None, waits=True)
    return replace(finding, fix=replace(fix, reset=True), disruption=Disruption.RESTART)


def health(fabric: Fabric, advice: str = "see Fabric Manager's journal") -> Finding | None:
    query = fabric.query or {"out": "", "err": "it was not asked"}
    table, others = nvidia.rows(f"{query['out']}\n{query['err']}")
    if not table:
        summary = f"nvidia-smi does not tell the fabric's state: {'; '.join(others[:2])}"
        return Finding("fabric_manager.unhealthy", summary, "unknown", "Completed", unknown=True)
    # Boards before H100 report neither, and are judged by the unit alone.
    states = {
        row["index"]: ", ".join(row[key] for key in ("fabric.state", "fabric.status") if key in row)
        for row in table
    }
    bad = {
        index: state for index, state in states.items() if state not in ("", "Completed, Success")
    }
    if not bad:
        return None
    observed = "; ".join(f"GPU {index}: {state}" for index, state in bad.items())
    summary = f"not every GPU is in the fabric ({observed}): {advice}"
    return Finding("fabric_manager.unhealthy", summary, observed, "Completed, Success")
