"""Find promtool. `python -m lab.promtool` unpacks the distribution's, and starts no server."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from lab.host import run, say

INSTALLED = Path(sys.prefix, "bin/promtool")


def find() -> str | None:
    return str(INSTALLED) if INSTALLED.exists() else shutil.which("promtool")


def _unpack(package: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["apt-get", "download", package], cwd=folder, capture_output=True)
        for archive in Path(folder).glob("*.deb"):
            run("dpkg-deb", "--extract", archive, folder)
        for program in Path(folder).glob("usr/bin/promtool"):
            shutil.copy(program, INSTALLED)


if __name__ == "__main__":
    # Newer releases have it in a package of its own.
    for name in ("promtool", "prometheus"):
        if not find() and shutil.which("apt-get"):
            _unpack(name)
    if not find():
        say("no promtool: its test will skip")
