"""The progress of a run whose output goes to a file."""

import io

from rich.console import Console

from provisioner.report.progress import Progress


def test_a_step_that_goes_on_is_printed_once():
    log = io.StringIO()
    with Progress(Console(file=log, force_terminal=False), "") as progress:
        for step in ("wait", "wait", "reboot", "wait", None, "wait"):
            progress("gpu01", step)
    steps = [line.partition("gpu01: ")[2] for line in log.getvalue().splitlines()]
    assert steps == ["wait", "reboot", "wait", "wait"]
