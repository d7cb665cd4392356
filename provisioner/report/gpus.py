"""Each GPU of a node, as the page and the JSON list it."""

from collections import defaultdict
from dataclasses import dataclass

from provisioner.catalog import gpus as catalog
from provisioner.components.facts import Facts
from provisioner.components.health.gpu_report import GpuReport
from provisioner.model.finding import Finding
from provisioner.status import Status


@dataclass(frozen=True)
class ListedGpu:
    """The fields are those of the JSON. A value that is not known is None."""

    address: str
    model: str | None
    impact: str | None  # of the worst error that names the GPU
    findings: tuple[str, ...]  # the ids of all that name it, the worst first
    read: bool  # whether nvidia-smi has reported on its health
    serial: str | None = None
    pcie_width: int | None = None
    active_nvlinks: int | None = None
    ecc_mode: str | None = None
    power_limit: float | None = None
    vbios: str | None = None


def gpus_of(status: Status) -> list[ListedGpu]:
    """Those on the bus, and those that a finding misses there."""
    if not status.facts:
        return []
    findings: dict[str, list[Finding]] = defaultdict(list)
    for finding in status.findings:
        for address in finding.gpus:
            findings[address].append(finding)
    health = status.facts.health
    reports = {report.address: report for report in health.gpus} if health else {}
    models = _models(status.facts)
    return [
        _listed(address, models.get(address), findings[address], reports.get(address))
        for address in sorted({*models, *reports, *findings})
    ]


def _models(facts: Facts) -> dict[str, str]:
    """By address. Where the host has no driver, the device's id tells the short name."""
    names = {gpu.address: gpu.name for gpu in facts.gpus.answering}
    return {
        gpu.address: names.get(gpu.address) or catalog.name_without_driver(gpu.device)
        for gpu in facts.gpus.pci
    }


def _listed(
    address: str, model: str | None, findings: list[Finding], report: GpuReport | None
) -> ListedGpu:
    worst = max((each.impact for each in findings if each.severity == "error"), default=None)
    impact = str(worst) if worst else None
    ids = tuple(dict.fromkeys(each.id for each in findings))
    if not report:
        return ListedGpu(address, model, impact, ids, read=False)
    return ListedGpu(
        address,
        report.name or model,
        impact,
        ids,
        read=True,
        serial=report.serial,
        pcie_width=report.pcie_width,
        active_nvlinks=report.active_nvlinks,
        ecc_mode=report.ecc_mode,
        power_limit=report.power_limit,
        vbios=report.vbios,
    )
