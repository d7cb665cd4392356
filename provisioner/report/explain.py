"""The catalog of findings, as `explain` and docs/findings.md show it."""

import re
import shutil
import textwrap

from provisioner.model import explanations
from provisioner.model.explanations import Entry

_IMPACTS = {
    "down": "GPU work fails now, or its results cannot be trusted.",
    "at_risk": "GPU work runs, but will not survive a reboot or an update, or is degrading.",
    "drift": "The node only differs from the inventory.",
}
_INTRODUCTION = """\
# Findings

This page lists every finding's id, which never changes. `provisioner explain ID` tells what
happened, where to look, what users see meanwhile, how to repair it and how to keep it away.

**Impact** is the usual one, and a report gives the one that holds on the node.

{impacts}

**Fix** is the usual [disruption](safety.md#permission) of the tool's own repair. *By hand* means
that it has none, *stops* that it also changes nothing else until the cause is gone, and *wait* that
the work is only put off. A warning needs *none*.

| Id | Impact | Meaning | Fix |
| --- | --- | --- | --- |
"""
_UNBREAKABLE_SPACE = "\N{NO-BREAK SPACE}"


def explanation(id: str, entry: Entry) -> str:
    parts = {
        f"Usual impact: {entry.impact}": _IMPACTS[entry.impact],
        "What happened": entry.cause,
        "Where to look": entry.evidence,
        "What users see meanwhile": entry.meanwhile,
        "How to repair it": entry.cure,
        "How to keep it away": entry.prevention,
    }
    return "\n\n".join([id, *(f"{title}\n{_paragraph(text)}" for title, text in parts.items())])


def _paragraph(text: str) -> str:
    """Indented and wrapped. A command stays on one line, so that it can be copied."""
    joined = re.sub(r"`[^`]*`", lambda code: code[0].replace(" ", _UNBREAKABLE_SPACE), text)
    width = min(max(shutil.get_terminal_size().columns, 40), 100)
    lines = textwrap.wrap(joined, width - 2, break_long_words=False, break_on_hyphens=False)
    return "\n".join(f"  {line}" for line in lines).replace(_UNBREAKABLE_SPACE, " ")


def reference_page() -> str:
    impacts = "\n".join(f"- `{name}`: {meaning}" for name, meaning in _IMPACTS.items())
    rows = []
    for id, entry in explanations.everything().items():
        meaning = entry.cause.split(". ")[0].removesuffix(".")
        rows.append(f"| `{id}` | {entry.impact} | {meaning} | {entry.fix} |\n")
    return _INTRODUCTION.format(impacts=impacts) + "".join(rows)
