"""The fleet as one self-contained page."""

import base64
import hashlib
import json
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from provisioner.packaging.versions import upstream
from provisioner.report.text import bounded_document
from provisioner.status import Status


def _node(status: Status) -> dict[str, Any]:
    facts, failure = status.facts, status.failure
    # A failure takes the place of the findings, which are older, but not of an outage.
    findings = [
        [f.id, f.summary, "warning" if f.severity == "warning" else str(f.impact)]
        for f in (status.outages if failure else status.findings)
    ]
    if failure:
        findings.append([failure.step, failure.cause, "failure"])
    model = next((gpu.name for gpu in facts.gpus.answering), "unknown") if facts else ""
    versions = facts and {
        "System": facts.host.os,
        "Kernel": facts.boot.running,
        "Driver": facts.driver.loaded.version if facts.driver.loaded else "not loaded",
        "Toolkit": upstream(facts.packages.installed.get("nvidia-container-toolkit", "none")),
        "GPUs": f"{len(facts.gpus.pci)} x {model}",
    }
    return {
        "name": status.name,
        "state": status.state,
        "impact": str(status.impact or ""),
        "groups": status.node.group,
        "findings": bounded_document(findings),
        "versions": bounded_document(versions or {}),
    }


def html(title: str, statuses: Sequence[Status]) -> str:
    """All that comes from a node is data, which the script shows only as text."""
    when = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime())
    data = {"title": title, "when": when, "nodes": [_node(status) for status in statuses]}
    script = Path(__file__).with_name("page.js").read_text("utf-8")
    parts = {
        "DIGEST": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "DATA": json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        "SCRIPT": script,
    }
    template = Path(__file__).with_name("page.html").read_text("utf-8")
    return re.sub(r"@(DIGEST|DATA|SCRIPT)@", lambda found: parts[found[1]], template)
