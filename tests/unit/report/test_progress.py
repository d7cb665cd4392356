"""The progress display stays short, however many nodes there are and however long they wait."""

import io
from types import SimpleNamespace

from rich.console import Console

from provisioner.model.order import Tally
from provisioner.report import progress
from provisioner.report.progress import Progress


def test_off_a_terminal_only_news_is_printed_and_the_tally_once_a_minute(monkeypatch):
    time = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(progress, "time", time)
    output = io.StringIO()
    display = Progress(Console(file=output, soft_wrap=True), "Applying")
    for second, done in [(0, 0), (1, 1), (60, 1), (200, 1)]:
        time.monotonic = lambda second=second: second
        display("gpu01", "drain")
        display.tally(Tally(done, 0, 2 - done, {"for the canary": ["gpu03"]}, 5400))
    rest = "1 waiting, about 1 h 30 min left; gpu03  waiting: for the canary"
    assert output.getvalue().splitlines() == [
        "[0:00] gpu01: drain",
        f"[0:00] 0 of 3 done, 2 in flight, {rest}",
        f"[1:00] 1 of 3 done, 1 in flight, {rest}",
    ]


def test_a_thousand_nodes_fit_on_a_terminal():
    console = Console(file=io.StringIO(), force_terminal=True, width=160)
    display = Progress(console, "Applying")
    for number in range(256):
        display(f"a{number}", f"drain: its job {number} is due to end")
    waiting = {f"for rack {r}": [f"r{r}n{2 * n}" for n in range(30)] for r in range(24)}
    display.tally(Tally(23, 1, 256, waiting, None))
    lines = display._render().text.plain.splitlines()
    assert "23 of 1000 done, 1 failed or given back, 256 in flight, 720 waiting" in lines[0]
    assert len(lines) == 17 and max(map(len, lines)) <= 120
    assert "and 246 nodes at other steps" in lines[11] and "and 600 nodes waiting" in lines[-1]


def test_a_narrow_terminal_still_shows_why_scattered_nodes_wait():
    console = Console(file=io.StringIO(), force_terminal=True, width=80)
    display = Progress(console, "Applying")
    why = "for rollout.spread for rack=r12 (1)"
    display.tally(Tally(0, 0, 1, {why: [f"gpu{2 * n:04}" for n in range(30)]}, None))
    assert display._render().text.plain.endswith(f"\n  gpu0000 and 29 more  waiting: {why}")


def test_off_a_terminal_a_steps_text_cannot_pass_for_another_line():
    output = io.StringIO()
    Progress(Console(file=output), "Applying")("gpu01", "try again\n[0:01] gpu02: reboot")
    assert output.getvalue().splitlines()[1:] == ["    [0:01] gpu02: reboot"]
