"""What each node is doing, as it happens."""

import threading
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from provisioner.inventory.names import compress
from provisioner.model.order import Tally
from provisioner.report.text import bounded, counted, duration, shortened

_MAX_STEPS = 10
_MAX_REASONS = 4
_MAX_NAMES_WIDTH = 60
_MAX_TEXT_WIDTH = 200
_SECONDS_BETWEEN_TALLIES = 60  # off a terminal


class Progress:
    """On a terminal, a live line for each step under way. Elsewhere, a line as each one starts."""

    def __init__(self, console: Console, idle: str) -> None:
        """`idle` is the headline, which is shown even while no node has a step under way."""
        self._console = console
        self._headline = idle
        self._steps: dict[str, str] = {}
        self._tally: Tally | None = None
        self._tallied_at = 0.0
        self._printed_tally = ""
        self._printed_at: float | None = None
        self._lock = threading.Lock()
        self._started = time.monotonic()
        self._spinner = Spinner("dots")
        self._live = Live(
            console=console, get_renderable=self._render, transient=True, redirect_stdout=False
        )

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def __call__(self, node: str, step: str | None) -> None:
        """Notes the step that a node has begun. None says that it has no step under way."""
        with self._lock:
            if step and self._steps.get(node) == bounded(step):
                return
            if step is None:
                self._steps.pop(node, None)
                return
            self._steps[node] = bounded(step)
        if step and not self._console.is_terminal:
            # Further lines are indented, so that no text from a node can pass for another's step.
            text = bounded(step).replace("\n", "\n    ")
            self._console.print(Text(f"[{self._elapsed()}] {node}: {text}"))

    def tally(self, tally: Tally) -> None:
        """Notes how far the turns have come. For a single node, its steps tell all of that."""
        now = time.monotonic()
        self._tally, self._tallied_at = tally if tally.total > 1 else None, now
        if self._console.is_terminal or not self._tally:
            return
        if self._printed_at is not None and now - self._printed_at < _SECONDS_BETWEEN_TALLIES:
            return
        line = "; ".join([_counts(tally, 0), *_waits(tally, _MAX_NAMES_WIDTH)])
        if line != self._printed_tally:
            self._printed_tally, self._printed_at = line, now
            self._console.print(Text(f"[{self._elapsed()}] {line}"))

    def _elapsed(self) -> str:
        minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
        return f"{minutes}:{seconds:02}"

    def _render(self) -> Spinner:
        nodes = defaultdict(list)
        with self._lock:
            for node, step in self._steps.items():
                nodes[step].append(node)
        headline = f"{self._headline} ({self._elapsed()})"
        # A terminal crops each line, so the names must leave room for what is said of them.
        width = min(self._console.width // 4, _MAX_NAMES_WIDTH)
        lines = _largest(nodes, _MAX_STEPS, "{names}  {text}", "at other steps", width)
        if tally := self._tally:
            headline += f": {_counts(tally, time.monotonic() - self._tallied_at)}"
            lines += _waits(tally, width)
        self._spinner.update(text=Text("\n  ".join([headline, *lines])))
        return self._spinner


def _counts(tally: Tally, age: float) -> str:
    parts = [f"{tally.done} of {tally.total} done"]
    if tally.not_done:
        parts.append(f"{tally.not_done} failed or given back")
    parts.append(f"{tally.in_flight} in flight")
    parts.append(f"{sum(map(len, tally.waiting.values()))} waiting")
    if tally.seconds_left is not None:
        is_overdue = age > tally.seconds_left + 60
        left = f"about {duration(tally.seconds_left - age)} left"
        parts.append("taking longer than expected" if is_overdue else left)
    return ", ".join(parts)


def _waits(tally: Tally, names_width: int) -> list[str]:
    form = "{names}  waiting: {text}"
    return _largest(tally.waiting, _MAX_REASONS, form, "waiting otherwise", names_width)


def _names(names: Sequence[str], width: int) -> str:
    whole = compress(names)
    if len(whole) <= width or len(names) == 1:
        return whole
    return f"{names[0]} and {len(names) - 1} more"


def _largest(
    nodes: Mapping[str, Sequence[str]], most: int, form: str, rest: str, names_width: int
) -> list[str]:
    """A line for each of the texts that the most nodes share, and one for all others."""
    texts = sorted(nodes, key=lambda text: -len(nodes[text]))
    lines = [
        form.format(
            names=_names(nodes[text], names_width),
            text=shortened(bounded(text).partition("\n")[0], _MAX_TEXT_WIDTH),
        )
        for text in texts[:most]
    ]
    if others := sum(len(nodes[text]) for text in texts[most:]):
        lines.append(f"and {counted(others, 'node')} {rest}")
    return lines
