"""Tell a Slack-compatible webhook what has changed since it was last told."""

import html
import json
import queue
import threading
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
DEADLINE_SECONDS = 20
_MAX_LINES = 20


class WebhookError(Exception):
    """Its message never has the URL, which is a secret."""


def _condition(status: Status) -> str:
    """The node's state and its errors, such as `drifted (pins.missing)`.

    It is stored and compared, so another wording would report every drifted node again.
    """
    ids = sorted({finding.id for finding in status.findings if finding.severity == "error"})
    state = "ok" if status.state == "changed" else status.state
    return f"{state} ({', '.join(ids)})" if ids and not status.failure else state


def _last_told(state_file: Path) -> tuple[dict[str, str], dict[str, str]]:
    """Each node's condition, and each node's impact. An older file has no impacts."""
    try:
        stored = json.loads(state_file.read_text())
        return dict(stored["nodes"]), dict(stored.get("impacts", {}))
    except (OSError, ValueError, LookupError, TypeError):
        return {}, {}


def _description(status: Status) -> str:
    description = _condition(status)
    if status.failure and status.is_down:
        description += f" ({named(status.outages)})"
    if status.done:
        description += ", after: " + ", ".join(change.fix.summary() for change in status.done)
    return bounded(description).replace("\n", " ")


def notify(url: str, title: str, statuses: Sequence[Status], state_file: Path) -> None:
    """The state file is written last, so what cannot be delivered is sent after the next run."""
    told_conditions, told_impacts = _last_told(state_file)
    conditions = dict(told_conditions)
    impacts = dict(told_impacts)
    news: dict[tuple[Impact | None, str], list[str]] = defaultdict(list)
    for status in worst_first(statuses):
        name = status.name
        conditions[name] = _condition(status)
        impacts[name] = str(status.impact or "none")
        has_new_condition = conditions[name] != told_conditions.get(name, "ok")
        has_new_impact = name in told_impacts and impacts[name] != told_impacts[name]
        if status.done or has_new_condition or has_new_impact:
            news[status.impact, _description(status)].append(name)
    if news:
        lines = [_line(impact, names, text) for (impact, text), names in news.items()]
        if len(lines) > _MAX_LINES:
            lines[_MAX_LINES:] = [f"and {len(lines) - _MAX_LINES} more"]
        # Slack reads <...> as a link or a mention.
        _post(url, html.escape("\n".join([title, *lines]), quote=False))
    if conditions != told_conditions or impacts != told_impacts:
        stored = {"version": VERSION, "nodes": conditions, "impacts": impacts}
        put(str(state_file), json.dumps(stored).encode(), 0o600)


def _line(impact: Impact | None, names: list[str], description: str) -> str:
    line = f"{shortened(compress(names), 300)}: {description}"
    return f"{impact.heading} {line}" if impact else line


def _post(url: str, text: str) -> None:
    """A socket's timeout is for each read, so a thread is what bounds the whole exchange."""
    if not url.startswith(("https://", "http://")):
        raise WebhookError("drift.webhook is not an http or https URL")
    results: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=lambda: results.put(_fault_of_post(url, text)), daemon=True).start()
    try:
        fault = results.get(timeout=DEADLINE_SECONDS)
    except queue.Empty:
        fault = f"the webhook did not answer within {DEADLINE_SECONDS} s"
    if fault:
        raise WebhookError(fault)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would follow one with a GET, which delivers nothing and looks like success."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def _fault_of_post(url: str, text: str) -> str:
    body = json.dumps({"text": text}).encode()
    try:
        request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
        urllib.request.build_opener(_NoRedirects).open(request, timeout=DEADLINE_SECONDS).close()
    except urllib.error.HTTPError as error:
        advice = ": give the address that it redirects to" if error.code in range(300, 400) else ""
        return f"the webhook answered {error.code}{advice}"
    except (OSError, HTTPException, ValueError) as error:
        # The error's own text may quote the URL, so only the system's word for it is passed on.
        reason = getattr(error, "reason", error)
        cause = getattr(reason, "strerror", None) or type(error).__name__
        return f"the webhook cannot be reached: {cause}"
    return ""
