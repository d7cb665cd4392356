"""Tell a Slack-compatible webhook what has changed since it was last told."""

import html
import json
import queue
import threading
import urllib.error
import urllib.request
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from http.client import HTTPException
from pathlib import Path
from typing import Self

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


def _gpu_errors(status: Status) -> list[str]:
    """Without the summaries, whose counts and times change while the fault stays the same."""
    errors = [finding for finding in status.findings if finding.severity == "error"]
    return sorted({f"{gpu} {error.id} {error.impact}" for error in errors for gpu in error.gpus})


def _oddities(status: Status, told: Sequence[str]) -> list[str]:
    """Those that were told stay while they could only be out of sight, as when a GPU is idle."""
    found = {f"{gpu} {finding.observed}" for finding in status.oddities for gpu in finding.gpus}
    health = status.facts.health if status.facts and not status.failure else None
    if not health or any(gpu.is_saving_power for gpu in health.gpus):
        found.update(told)
    return sorted(found)


@dataclass
class _Told:
    """What the webhook knows of each node, by its name. The fields are those of the state file."""

    nodes: dict[str, str] = field(default_factory=dict)  # their conditions
    impacts: dict[str, str] = field(default_factory=dict)
    gpu_errors: dict[str, list[str]] = field(default_factory=dict)
    oddities: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def read(cls, state_file: Path) -> Self:
        """An older file has only some of the fields."""
        try:
            stored = json.loads(state_file.read_text())
            return cls(**{each.name: dict(stored.get(each.name, {})) for each in fields(cls)})
        except (OSError, ValueError, AttributeError, TypeError):
            return cls()

    def update(self, status: Status) -> bool:
        """Notes how the node stands, and returns whether that is news."""
        name = status.name
        condition, impact = _condition(status), str(status.impact or "none")
        gpu_errors = _gpu_errors(status)
        known_oddities = self.oddities.get(name, [])
        oddities = _oddities(status, known_oddities)
        is_news = (
            condition != self.nodes.get(name, "ok")
            or impact != self.impacts.get(name, impact)
            or gpu_errors != self.gpu_errors.get(name, gpu_errors)
            or any(each not in known_oddities for each in oddities)
        )
        self.nodes[name], self.impacts[name] = condition, impact
        self.gpu_errors[name], self.oddities[name] = gpu_errors, oddities
        return is_news


def _description(status: Status) -> str:
    description = _condition(status)
    if status.failure and status.is_down:
        description += f" ({named(status.outages)})"
    if status.oddities:
        observed = ", ".join(dict.fromkeys(finding.observed for finding in status.oddities))
        description += f", with {named(status.oddities)} ({observed})"
    if status.done:
        description += ", after: " + ", ".join(change.fix.summary() for change in status.done)
    return description


def notify(url: str, title: str, statuses: Sequence[Status], state_file: Path) -> None:
    """The state file is written last, so what cannot be delivered is sent after the next run."""
    told = _Told.read(state_file)
    before = json.dumps(vars(told))
    news: dict[tuple[Impact | None, str], list[Status]] = defaultdict(list)
    for status in worst_first(statuses):
        if told.update(status) or status.done:
            news[status.impact, _description(status)].append(status)
    if news:
        lines = [_line(impact, members, text) for (impact, text), members in news.items()]
        if len(lines) > _MAX_LINES:
            lines[_MAX_LINES:] = [f"and {len(lines) - _MAX_LINES} more"]
        post(url, "\n".join([title, *lines]))
    if json.dumps(vars(told)) != before:
        put(str(state_file), json.dumps({"version": VERSION, **vars(told)}).encode(), 0o600)


def _line(impact: Impact | None, members: Sequence[Status], description: str) -> str:
    names = shortened(compress(status.name for status in members), 300)
    gpus = [address for status in members for address in _faulty_gpus(status)]
    if gpus and len(members) == 1:
        description += f"; GPU {', '.join(gpus)}"
    elif gpus:
        description += f"; GPUs in all: {len(gpus)}"
    line = f"{names}: {bounded(description)}".replace("\n", " ")
    return f"{impact.heading} {line}" if impact else line


def _faulty_gpus(status: Status) -> list[str]:
    """A failure takes the place of the findings, which are older."""
    errors = [f for f in status.findings if f.severity == "error" and not status.failure]
    return sorted({address for error in errors for address in error.gpus})


def post(url: str, text: str) -> None:
    """Send plain text, or raise a `WebhookError`."""
    if not url.startswith(("https://", "http://")):
        raise WebhookError("drift.webhook is not an http or https URL")
    # Slack reads <...> as a link or a mention.
    escaped = html.escape(text, quote=False)
    # A socket's timeout is for each read, so a thread is what bounds the whole exchange.
    results: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=lambda: results.put(_fault_of_post(url, escaped)), daemon=True).start()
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
