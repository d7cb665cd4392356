"""The fleet as one self-contained HTML page. page.js draws it from the data that it carries."""

import base64
import hashlib
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from provisioner.report.gpus import ListedGpu, gpus_of
from provisioner.report.text import bounded, bounded_document
from provisioner.status import Status

_FOLDER = Path(__file__).parent


class _GpuRows:
    """But for its serial, a GPU's row recurs throughout a fleet, so the page carries each once."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, ...], int] = {}

    def number(self, gpu: ListedGpu) -> int:
        return self._numbers.setdefault(_gpu_row(gpu), len(self._numbers))

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(self._numbers)


def html(title: str, statuses: Sequence[Status]) -> str:
    """All that comes from a node or an inventory is data, which the script shows only as text."""
    import jinja2  # here, so that a `check` without --html does not wait for the import

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
    )
    # By default, `tojson` sorts keys. The page lists versions in the order given here.
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    script = (_FOLDER / "page.js").read_text("utf-8")
    gpu_rows = _GpuRows()
    nodes = [_node(status, gpu_rows) for status in statuses]
    return templates.get_template("page.html.j2").render(
        data={
            "title": title,
            "when": time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime()),
            "nodes": nodes,
            "gpuRows": bounded_document(gpu_rows.rows),
        },
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _node(status: Status, gpu_rows: _GpuRows) -> dict[str, Any]:
    return {
        "name": status.name,
        "state": status.state,
        "impact": str(status.impact or ""),
        "groups": status.node.group,
        "findings": bounded_document(_findings(status)),
        "versions": bounded_document(_versions(status)),
        "gpus": [(gpu_rows.number(gpu), bounded(gpu.serial or "")) for gpu in gpus_of(status)],
    }


def _gpu_row(gpu: ListedGpu) -> tuple[str, ...]:
    """The row's style, and then page.js's `GPU_COLUMNS` without the serial."""
    notes = list(gpu.findings)
    if not gpu.read:
        notes.append("not read")
    return (
        gpu.impact or ("noted" if notes else ""),
        gpu.address,
        gpu.model or "",
        "" if gpu.pcie_width is None else f"x{gpu.pcie_width}",
        "" if gpu.active_nvlinks is None else str(gpu.active_nvlinks),
        gpu.ecc_mode or "",
        "" if gpu.power_limit is None else f"{gpu.power_limit:g} W",
        gpu.vbios or "",
        ", ".join(notes) or "none",
    )


def _findings(status: Status) -> list[tuple[str, str, str]]:
    """The id, the summary and the kind of each. page.js lists the kinds in `KINDS`."""
    # A failure takes the place of the findings, which are older, but not of an outage.
    shown = status.outages if status.failure else status.findings
    rows = []
    for finding in shown:
        kind = "warning" if finding.severity == "warning" else str(finding.impact)
        rows.append((finding.id, finding.summary, kind))
    if status.failure:
        rows.append((status.failure.step, status.failure.cause, "failure"))
    return rows


def _versions(status: Status) -> dict[str, str]:
    facts, versions = status.facts, status.versions
    if not (facts and versions):
        return {}
    model = next((gpu.name for gpu in facts.gpus.answering), "unknown")
    return {
        "System": versions.os,
        "Kernel": versions.kernel,
        "Driver": versions.driver_loaded or "not loaded",
        "Toolkit": versions.toolkit or "none",
        "GPUs": f"{len(facts.gpus.pci)} x {model}",
    }
