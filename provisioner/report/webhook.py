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
from provisioner.remote.shell import put
from provisioner.status import Status

VERSION = 1
_LINES = 20


class WebhookError(Exception):
    """Its message never has the URL, which is a secret."""


def _standing(status: Status) -> str:
    ids = sorted({finding.id for finding in status.findings if finding.severity == "error"})
    state = "ok" if status.state == "changed" else status.state
    return state + f" ({', '.join(ids)})" * bool(ids and not status.failure)


def _told(memory: Path) -> dict[str, str]:
    try:
        return dict(json.loads(memory.read_text())["nodes"])
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def notify(url: str, title: str, statuses: Sequence[Status], memory: Path) -> None:
    """What could not be delivered is news again at the next run."""
    told, news = _told(memory), defaultdict(list)
    for status in statuses:
        now, repairs = _standing(status), ", ".join(c.fix.summary() for c in status.done)
        if repairs or now != told.get(status.name, "ok"):
            news[now + f", after: {repairs}" * bool(repairs)].append(status.name)
        told[status.name] = now
    if not news:
        return
    lines = [f"{compress(names)[:300]}: {what}" for what, names in sorted(news.items())]
    lines[_LINES:] = [f"and {len(lines) - _LINES} more"] if lines[_LINES:] else []
    # Slack reads <...> as a link or a mention.
    _post(url, html.escape("\n".join([title, *lines]), quote=False))
    put(str(memory), json.dumps({"version": VERSION, "nodes": told}).encode(), 0o600)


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
