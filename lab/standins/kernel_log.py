#!/usr/bin/python3 -BS
"""This boot's kernel log. It is a file, since the kernel belongs to the build machine.

`kernel_log.py LINE` logs a line that may have been pasted from dmesg or the journal.
"""

import re
import sys
import time

from machine import RUN

LOG = RUN / "kernel.log"  # as dmesg prints it
_JOURNAL = r"(\w{3} +\d+ [\d:]{8} \S+ )?kernel: "
_STAMP = r"\[( *\d+\.\d+|\w{3} \w{3} +\d+ [\d:]{8} \d{4})\] "
_PASTED_PREFIX = rf"\A({_JOURNAL}|{_STAMP})+"


def entry(seconds: float, message: str) -> str:
    """util-linux indents a message's further lines by the width of its stamp."""
    stamp = f"[{seconds:12.6f}] "
    return stamp + message.rstrip("\n").replace("\n", "\n" + " " * len(stamp)) + "\n"


def without_prefix(pasted: str) -> str:
    return re.sub(_PASTED_PREFIX, "", pasted)


def begin(kernel: str) -> None:
    LOG.write_text(entry(0, f"Linux version {kernel}"))


def log(message: str) -> None:
    # A node sees the build machine's btime and uptime, so stamps count from that machine's boot.
    seconds = time.clock_gettime(time.CLOCK_BOOTTIME)
    with LOG.open("a", errors="surrogateescape") as file:
        file.write(entry(seconds, message))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: kernel_log.py LINE")
    log(without_prefix(sys.argv[1]))
