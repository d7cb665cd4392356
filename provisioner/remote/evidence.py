"""Lines of a node's logs that say why something failed: few, short, and without secrets."""

import re
from typing import Iterable, List

from provisioner.remote import redact
from provisioner.remote.shell import run

MAX_LINES, MAX_LENGTH = 6, 300
_DRIVER = re.compile(
    r"NVRM: (?!loading)|module .*is rejected|nvidia\S*:? .*(firmware|symbol|version magic)"
)


def quoted(lines: Iterable[str], most: int = MAX_LINES) -> List[str]:
    """The last lines, each of them once."""
    kept: List[str] = []
    for line in reversed(list(lines)):
        shown = redact.log_line(line.strip()[: 4 * MAX_LENGTH])[:MAX_LENGTH]
        if shown and shown not in kept:
            kept.insert(0, shown)
        if len(kept) == most:
            break
    return kept


def kernel_lines() -> str:
    """The kernel's last complaints about the driver."""
    log = run(["dmesg", "--notime"]).out
    return "\n".join(quoted(filter(_DRIVER.search, log.splitlines())))
