"""The few things that dnf 4 tells only in text.

Whatever has a query format is asked for in one: `rpm --qf` for what is installed, and
`dnf repoquery --qf` for what is on offer. dnf 4.7, 4.14 and 4.20, which RHEL 8, 9 and 10 have,
offer no such format for the rest:

- A transaction that has not run. `dnf history store` writes only those that have. A plugin's
  `resolved` hook could list one, but is not called on a node with `plugins=0`, and a program
  written to dnf's Python API would solve apart from the command that later installs.
- Whether `--assumeno` stopped at the question or at an error. Both exit 1.
- Whether a module exists. `dnf module list` exits 1 if not, as it does for any error.

The node's code runs with LC_ALL=C, so none of this text is translated.
"""

import re
from typing import List

from provisioner.packaging.node.rpms import Rpm
from provisioner.remote.shell import Output

_SECTION = r"(Installing|Upgrading|Downgrading|Reinstalling|Removing)( [a-z]+)*:"
# Name, architecture, version, repository and size, which has no unit below a kilobyte.
_ROW = re.compile(r"(\S+)\s+(\S+)\s+(\S+)\s+\S+\s+[\d.]+(?: [kMGT])?[ ]*\n")


def was_solved(simulation: Output) -> bool:
    """Whether a command with --assumeno got as far as its question, or had nothing to do."""
    return simulation.rc == 0 or "Operation aborted" in simulation.out + simulation.err


def found_no_module(listing: Output) -> bool:
    return "No matching Modules" in listing.out + listing.err


def operations(table: str) -> List[str]:
    """`name=version` and `name-`, from dnf's table, in which a long row is wrapped anywhere."""
    found = []
    for block in re.split(r"\n(?=\S)", table):
        heading, _, body = block.partition("\n")
        if not re.fullmatch(_SECTION, heading.strip()) or "module" in heading:
            continue
        rows = re.sub(r"\breplacing\s+\S+\s+\S+", "", body)
        for name, architecture, version in _ROW.findall(rows + "\n"):
            epoch, _, release = version.rpartition(":")
            rpm = Rpm(name, epoch or "0", release, architecture)
            if heading.startswith("Removing"):
                found.append(f"{rpm.name}-")
            else:
                found.append(f"{rpm.name}={rpm.version}")
    return found
