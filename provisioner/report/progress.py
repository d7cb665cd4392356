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
        self._console, self._idle = console, idle
        self._steps: dict[str, str] = {}
        self._turn = threading.Lock()
        self._started = time.monotonic()
        self._spinner = Spinner("dots")
        self._live = Live(
            console=console, get_renderable=self._picture, transient=True, redirect_stdout=False
        )

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def __call__(self, node: str, step: str | None) -> None:
        with self._turn:
            if step is None:
                self._steps.pop(node, None)
            else:
                self._steps[node] = bounded(step)
        if step and not self._console.is_terminal:
            self._console.print(Text(f"[{self._elapsed()}] {node}: {bounded(step)}"))

    def _elapsed(self) -> str:
        return "{}:{:02}".format(*divmod(int(time.monotonic() - self._started), 60))

    def _picture(self) -> Spinner:
        nodes = defaultdict(list)
        with self._turn:
            for node, step in self._steps.items():
                nodes[step].append(node)
        lines = [f"\n  {compress(names)}  {step}" for step, names in nodes.items()]
        self._spinner.update(text=Text(f"{self._idle} ({self._elapsed()}){''.join(lines)}"))
        return self._spinner
