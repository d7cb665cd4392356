"""What each node is doing, as it happens."""

import threading
import time
from collections import defaultdict
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from provisioner.inventory.names import compress
from provisioner.report.text import bounded


class Progress:
    """On a terminal, a live line for each step under way. Elsewhere, a line as each one starts."""

    def __init__(self, console: Console, idle: str) -> None:
        """`idle` is the headline, which is shown even while no node has a step under way."""
        self._console = console
        self._headline = idle
        self._steps: dict[str, str] = {}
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
            if step is None:
                self._steps.pop(node, None)
            else:
                self._steps[node] = bounded(step)
        if step and not self._console.is_terminal:
            self._console.print(Text(f"[{self._elapsed()}] {node}: {bounded(step)}"))

    def _elapsed(self) -> str:
        minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
        return f"{minutes}:{seconds:02}"

    def _render(self) -> Spinner:
        nodes = defaultdict(list)
        with self._lock:
            for node, step in self._steps.items():
                nodes[step].append(node)
        lines = [f"\n  {compress(names)}  {step}" for step, names in nodes.items()]
        self._spinner.update(text=Text(f"{self._headline} ({self._elapsed()}){''.join(lines)}"))
        return self._spinner
