"""Tell a Slack-compatible webhook what has changed since it was last told."""

import html
import json
import urllib.error
import urllib.request
from collections import defaultdict
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path

from provisioner.inventory.names import compress
from provisioner.model.finding import Impact
from provisioner.remote.shell import put
from provisioner.report.remedies import named
from provisioner.report.text import bounded, shortened
from provisioner.status import Status, worst_first

VERSION = 1
_LINES = 20


class WebhookError(Exception):
    """Its message never has the URL, which is a secret."""


def _standing(status: Status) -> str:
    """This is stored. Another wording would make every node that has drifted news again."""
    ids = sorted({finding.id for finding in status.findings if finding.severity == "error"})
    state = "ok" if status.state == "changed" else status.state
    return f"{state} ({', '.join(ids)})" if ids and not status.failure else state


def _told(memory: Path) -> tuple[dict[str, str], dict[str, str]]:
    """Each node's standing, and its impact. A file may have the first without the second."""
    try:
        stored = json.loads(memory.read_text())
        return dict(stored["nodes"]), dict(stored.get("impacts", {}))
    except (OSError, ValueError, LookupError, TypeError):
        return {}, {}


def _story(status: Status) -> str:
    story = _standing(status)
    if status.failure and status.is_down:
        story += f" ({named(status.outages)})"
    if status.done:
        story += ", after: " + ", ".join(change.fix.summary() for change in status.done)
    return bounded(story).replace("\n", " ")


def notify(url: str, title: str, statuses: Sequence[Status], memory: Path) -> None:
    """What could not be delivered is news again at the next run."""
    standings, impacts = _told(memory)
    before, news = (dict(standings), dict(impacts)), defaultdict(list)
    for status in worst_first(statuses):
        name, standing, impact = status.name, _standing(status), str(status.impact or "none")
        has_moved = standing != standings.get(name, "ok") or impact != impacts.get(name, impact)
        if status.done or has_moved:
            news[status.impact, _story(status)].append(name)
        standings[name], impacts[name] = standing, impact
    if news:
        lines = [_line(impact, names, story) for (impact, story), names in news.items()]
        if len(lines) > _LINES:
            lines[_LINES:] = [f"and {len(lines) - _LINES} more"]
        # Slack reads <...> as a link or a mention.
        _post(url, html.escape("\n".join([title, *lines]), quote=False))
    if (standings, impacts) != before:
        stored = {"version": VERSION, "nodes": standings, "impacts": impacts}
        put(str(memory), json.dumps(stored).encode(), 0o600)


def _line(impact: Impact | None, names: list[str], story: str) -> str:
    line = f"{shortened(compress(names), 300)}: {story}"
    return f"{impact.heading} {line}" if impact else line


def _post(url: str, text: str) -> None:
    if not url.startswith(("https://", "http://")):
        raise WebhookError("drift.webhook is not an http or https URL")
    try:
        body, headers = json.dumps({"text": text}).encode(), {"Content-Type": "application/json"}
        urllib.request.urlopen(urllib.request.Request(url, body, headers), timeout=20).close()
    except urllib.error.HTTPError as error:
        raise WebhookError(f"the webhook answered {error.code}") from None
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(getattr(error, "reason", error), "strerror", None) or type(error).__name__
        raise WebhookError(f"the webhook cannot be reached: {cause}") from None
