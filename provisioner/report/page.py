"""The fleet as one self-contained page."""

import base64
import hashlib
import json
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from provisioner.catalog.versions import upstream
from provisioner.status import Status


def _node(status: Status) -> dict[str, Any]:
    facts, failure = status.facts, status.failure
    findings = [[f.id, f.summary, f.severity] for f in status.findings]
    versions = facts and {
        "System": facts.os,
        "Kernel": facts.boot.running,
        "Driver": facts.driver.loaded.version if facts.driver.loaded else "not loaded",
        "Toolkit": upstream(facts.packages.installed.get("nvidia-container-toolkit", "none")),
        "GPUs": f"{len(facts.pci)} x {next((gpu.name for gpu in facts.smi.gpus), 'unknown')}",
    }
    return {
        "name": status.name,
        "state": status.state,
        "groups": status.node.group,
        "findings": [[failure.step, failure.cause, "error"]] if failure else findings,
        "versions": versions or {},
    }


def html(title: str, statuses: Sequence[Status]) -> str:
    """All that comes from a node is data, which the script shows only as text."""
    when = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime())
    data = {"title": title, "when": when, "nodes": [_node(status) for status in statuses]}
    script = Path(__file__).with_name("page.js").read_text()
    parts = {
        "DIGEST": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "DATA": json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        "SCRIPT": script,
    }
    template = Path(__file__).with_name("page.html").read_text()
    return re.sub(r"@(DIGEST|DATA|SCRIPT)@", lambda found: parts[found[1]], template)
