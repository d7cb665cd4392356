"""Write the inventory that -i names. A file that exists is never overwritten."""

import click

from provisioner.cli.options import Options
from provisioner.cli.problems import refuse
from provisioner.inventory.errors import Problem
from provisioner.report.text import printable


def refuse_existing(options: Options) -> None:
    if options.inventory.exists() or options.inventory.is_symlink():
        problem = Problem(0, "", "exists, and is never overwritten: choose another -i")
        refuse(options, problem, in_file=True)


def write(options: Options, text: str, advice: str) -> None:
    try:
        # A source's name or variable may hold a byte that is not UTF-8.
        with options.inventory.open("x", encoding="utf-8", errors="replace") as handle:
            handle.write(text)
    except OSError as error:
        refuse(options, Problem(0, "", f"cannot be written: {error.strerror}"), in_file=True)
    click.echo(printable(f"Wrote {options.inventory}. {advice}"))
