"""The fleet as one self-contained HTML page. page.js draws it from the data that it carries."""

import base64
import hashlib
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from provisioner.components.facts import Facts
from provisioner.packaging.versions import upstream
from provisioner.report.text import bounded_document
from provisioner.status import Status

_FOLDER = Path(__file__).parent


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
    return templates.get_template("page.html.j2").render(
        data={
            "title": title,
            "when": time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime()),
            "nodes": [_node(status) for status in statuses],
        },
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _node(status: Status) -> dict[str, Any]:
    return {
        "name": status.name,
        "state": status.state,
        "impact": str(status.impact or ""),
        "groups": status.node.group,
        "findings": bounded_document(_findings(status)),
        "versions": bounded_document(_versions(status.facts)) if status.facts else {},
    }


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


def _versions(facts: Facts) -> dict[str, str]:
    model = next((gpu.name for gpu in facts.gpus.answering), "unknown")
    return {
        "System": facts.host.os,
        "Kernel": facts.boot.running,
        "Driver": facts.driver.loaded.version if facts.driver.loaded else "not loaded",
        "Toolkit": upstream(facts.packages.installed.get("nvidia-container-toolkit", "none")),
        "GPUs": f"{len(facts.gpus.pci)} x {model}",
    }
