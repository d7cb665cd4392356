"""Find actionlint. `python -m tests.outputs.actionlint` installs conda-forge's."""

import shutil
import sys
from pathlib import Path

from lab.host import run, say

_FOLDER = Path(sys.prefix, "actionlint")


def find() -> str | None:
    return shutil.which("actionlint", path=_FOLDER / "bin") or shutil.which("actionlint")


if __name__ == "__main__":
    if not find() and shutil.which("micromamba"):
        run("micromamba", "create", "-y", "-p", _FOLDER, "-c", "conda-forge", "actionlint=1.7.11")
    if not find():
        say("no actionlint: its test will skip")
