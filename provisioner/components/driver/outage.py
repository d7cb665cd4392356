"""Why the GPUs of a node that has a driver do not answer, whatever else is wrong with it."""

from collections.abc import Iterator, Sequence

from provisioner.components import advice
from provisioner.components.driver import libraries
from provisioner.components.facts import Facts
from provisioner.components.gpus.usage import on_host
from provisioner.components.node import Node
from provisioner.model.finding import Finding, Trait


def wrong_module(facts: Facts, installed: str) -> Finding | None:
    loaded = facts.driver.loaded
    if loaded is None:
        summary = f"driver {installed} is installed, but not loaded"
        bound = sorted({gpu.driver for gpu in facts.gpus.pci} - {""})
        holders = facts.boot.setup.rivals_loaded or bound
        if holders:
            summary += f": {' and '.join(holders)} has the GPUs"
        summary = advice.with_evidence(summary, facts.driver.kernel_log.splitlines())
        return Finding("driver.not_loaded", summary, "not loaded", installed)
    if loaded.version != installed:
        summary = f"loaded {loaded.version}, installed {installed}: new GPU containers fail"
        return Finding("driver.mismatch", summary, loaded.version, installed)
    return None


def silent_gpus(node: Node, facts: Facts) -> Iterator[Finding]:
    """A stray NVML silences nvidia-smi, and has a finding of its own."""
    smi = facts.gpus.smi
    if not (smi.gpus or smi.hung or libraries.has_stray_nvml(facts)) and on_host(node, facts):
        summary = f"the driver is loaded, but no GPU answers: {smi.error}"
        summary = advice.with_evidence(summary, smi.kernel_log)
        yield Finding("driver.unresponsive", summary, smi.error, "every GPU listed")


def unreported(node: Node, facts: Facts, findings: Sequence[Finding]) -> Iterator[Finding]:
    """An outage of the driver that none of `findings` tells of.

    The driver's assessment stops at the first problem, which may be harmless and hide an outage.
    """
    installed = facts.driver.library
    if node.driver.owner not in ("host", "external") or not installed or not facts.gpus.pci:
        return
    if any(f.is_outage and f.has(Trait.DRIVER_OUTAGE) for f in findings):
        return
    if problem := wrong_module(facts, installed):
        yield problem
    elif facts.driver.has_smi:
        yield from silent_gpus(node, facts)
