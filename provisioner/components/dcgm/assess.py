"""DCGM is installed for this driver and these GPUs, answers, and will after the next boot."""

from collections.abc import Iterator
from dataclasses import replace

from provisioner.components import advice
from provisioner.components.dcgm import installation, names
from provisioner.components.dcgm.facts import DcgmFacts, Service
from provisioner.components.dcgm.fixes import RunDcgm
from provisioner.components.facts import Facts
from provisioner.components.node import Node
from provisioner.components.packages.families import family
from provisioner.components.repositories.sources import pending_sources
from provisioner.model.finding import Deferred, Disruption, Finding, Later, Refusal
from provisioner.packaging.catalog import in_lockstep

_TITLES = {"engine": "DCGM's host engine", "exporter": "DCGM's exporter"}


def assess(node: Node, facts: Facts) -> Iterator[Finding | Later]:
    if not node.dcgm.enabled:
        return
    dcgm = facts.dcgm
    if not (dcgm and dcgm.engine) or (node.dcgm.exporter and not dcgm.exporter):
        summary = "these facts do not tell whether DCGM runs"
        yield Finding("facts.incomplete", summary, blocks=True, unknown=True)
        return
    missing = installation.missing(node, facts)
    if missing:
        yield from _packages(node, facts, missing)
    yield from _rival_driver(node, facts, missing)
    # Neither service can work without the driver, whose own findings say what is wrong.
    if names.CORE in missing or not facts.gpus.answering:
        yield Later("start DCGM, if it does not run", Disruption.SAFE, mends=("dcgm.*",))
        return
    yield from _engine(dcgm.engine, dcgm, facts)
    if names.EXPORTER in missing:
        yield Later("start DCGM's exporter", Disruption.SAFE, mends=("dcgm.exporter",))
    elif node.dcgm.exporter and dcgm.exporter:
        yield from _exporter(dcgm.exporter, dcgm, facts)


def _rival_driver(node: Node, facts: Facts, missing: list[str]) -> Iterator[Finding]:
    """NVIDIA's repository has drivers too, some of them under a distribution's own names."""
    if node.driver.owner != "external" or node.pin:
        return
    packages = facts.packages
    unheld = {name for name, version in packages.installed.items() if in_lockstep(name, version)}
    unheld -= packages.held
    is_ours = family(node, facts).empty_source("cuda").path in packages.files
    if unheld and (is_ours or (missing and pending_sources(node, facts, "cuda"))):
        summary = (
            "DCGM comes from NVIDIA's repository, whose drivers can replace this node's in its "
            "next upgrade: set pin: true, or hold the driver's packages"
        )
        yield Finding("dcgm.repository", summary, ", ".join(sorted(unheld)), "held", "warning")


def _packages(node: Node, facts: Facts, missing: list[str]) -> Iterator[Finding]:
    listed = ", ".join(missing)
    if names.CORE in missing:
        summary = "DCGM is not installed"
    elif missing == [names.EXPORTER]:
        summary = "DCGM's exporter is not installed"
    else:
        variants = ", ".join(filter(names.VARIANT.fullmatch, missing))
        summary = f"DCGM lacks {variants}, so it cannot test these GPUs with this driver"
    problem = Finding("dcgm.missing", summary, "not installed", listed)
    try:
        yield replace(problem, package_request=installation.request(node, facts))
    except Refusal as refusal:
        yield problem
        yield replace(refusal.finding, blocks=installation.must_come_with_driver(node, facts))
    except Deferred:
        yield problem
        raise


def _engine(engine: Service, dcgm: DcgmFacts, facts: Facts) -> Iterator[Finding]:
    answering = {gpu.address for gpu in facts.gpus.answering if gpu.address}
    unseen = tuple(sorted(answering - dcgm.gpus))
    if engine.error:
        summary = f"DCGM's host engine does not answer ({engine.error})"
        yield _with_repair(Finding("dcgm.engine", summary, "silent", "answering"), engine, dcgm)
    elif unseen:
        summary = f"DCGM's host engine does not see {len(unseen)} of {len(answering)} GPUs"
        problem = Finding("dcgm.engine", summary, "unseen", "seen", gpus=unseen)
        yield _with_repair(problem, engine, dcgm)
    else:
        yield from _next_boot(engine, dcgm)


def _exporter(exporter: Service, dcgm: DcgmFacts, facts: Facts) -> Iterator[Finding]:
    is_running = exporter.unit is not None and dcgm.units[exporter.unit].active
    if not exporter.error and (exporter.is_asked or is_running):
        if not exporter.is_asked:
            summary = "DCGM's exporter runs, but with TLS or off the loopback, so it was not asked"
            yield Finding("dcgm.exporter", summary, "unverified", "metrics", "warning")
        yield from _next_boot(exporter, dcgm)
    elif installation.has_exporter_outside_systemd(facts):
        summary = (
            "another DCGM exporter has the GPUs open, such as the GPU Operator's, and two would "
            "compete for their profiling counters: remove it, or set dcgm.exporter: false"
        )
        yield Finding("dcgm.exporter", summary, "another exporter", "one exporter")
    else:
        summary = f"DCGM's exporter serves no metrics ({exporter.error or 'it does not run'})"
        yield _with_repair(Finding("dcgm.exporter", summary, "none", "metrics"), exporter, dcgm)


def _with_repair(problem: Finding, service: Service, dcgm: DcgmFacts) -> Finding:
    name = service.unit
    if name is None:
        return replace(problem, summary=f"{problem.summary}, and has no unit to start it with")
    unit = dcgm.units[name]
    if unit.state == "masked":
        return replace(problem, summary=f"{problem.summary}, and someone has masked {name}")
    if service.name == "engine" and not (service.error or unit.active):
        return replace(problem, summary=f"{problem.summary}, and {name} did not start it")
    enable = (name,) if unit.state == "disabled" else ()
    if unit.active:
        # That ends the running diagnostics, and loses the jobs' statistics.
        return replace(problem, fix=RunDcgm(enable, restart=(name,)), disruption=Disruption.RESTART)
    summary = advice.with_journal(problem.summary, name, unit)
    return replace(problem, summary=summary, fix=RunDcgm(enable, start=(name,)))


def _next_boot(service: Service, dcgm: DcgmFacts) -> Iterator[Finding]:
    title, name = _TITLES[service.name], service.unit
    unit = dcgm.units[name] if name else None
    if unit and unit.state == "enabled":
        return
    if name and unit and unit.active and unit.state == "disabled":
        summary = f"{title} runs, but {name} would not start at the next boot"
        yield Finding("dcgm.next_boot", summary, "disabled", "enabled", fix=RunDcgm((name,)))
    else:
        summary = (
            f"{title} answers, but not through an enabled unit of its own: a reboot may lose it"
        )
        yield Finding("dcgm.next_boot", summary, "started by hand", "enabled", "warning")
