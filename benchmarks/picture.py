"""Make the README's picture from a real `check` of three of the benchmarks' lab nodes."""

import io
import os
import re
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from benchmarks import labs
from lab import nodes

PICTURE = Path(__file__).parents[1] / "docs/check.svg"
PROVISIONER = (sys.executable, "-m", "provisioner")
COLUMNS = 104
DRIFTED = 3


def cause_trouble(lab: nodes.Lab) -> None:
    """Someone lifts a hold on one node, and a GPU of another has a memory error."""
    subprocess.run(
        lab.command("gpu02", "apt-mark", "unhold", "nvidia-utils-580-server"), check=True
    )
    subprocess.run(lab.command("gpu03", nodes.INJECT_A_FAULT, "ecc", "--gpu", "2"), check=True)


def coloured_report(folder: Path) -> str:
    environment = {**os.environ, "FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": str(COLUMNS)}
    done = subprocess.run(
        [*PROVISIONER, "check"], cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
    )
    if done.returncode != DRIFTED:
        sys.exit(f"check exited with {done.returncode}, and not {DRIFTED}:\n{done.stdout}")
    return done.stdout


def as_svg(report: str) -> str:
    terminal = Console(record=True, width=COLUMNS, file=io.StringIO())
    terminal.print(Text("$ provisioner check", style="bold"))
    terminal.print(Text.from_ansi(report.rstrip()))
    svg = terminal.export_svg(title="", theme=MONOKAI, unique_id="check")
    # rich's template loads a font from the web, and has a comment with its home page.
    svg = re.sub(r"(?s)@font-face \{.*?\}|<!--.*?-->", "", svg)
    svg = svg.replace("Fira Code", "Menlo, Consolas, DejaVu Sans Mono")
    return "".join(f"{line}\n" for line in svg.splitlines() if line.strip())


def main() -> None:
    with labs.lab(3) as (lab, inventory):
        subprocess.run([*PROVISIONER, *labs.APPLY], cwd=inventory.parent, check=True)
        cause_trouble(lab)
        PICTURE.write_text(as_svg(coloured_report(inventory.parent)), "utf-8")


if __name__ == "__main__":
    main()
