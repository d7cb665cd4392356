"""Find a Python 3.6, the oldest that a node may have. `python -m lab.python36` installs one."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from lab.host import run, say

INSTALLED = Path(sys.prefix, "python3.6")


def find() -> Path | None:
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    candidates = [INSTALLED / "bin/python3.6", *pyenv.glob("versions/3.6*/bin/python3.6")]
    for path in [*candidates, Path(shutil.which("python3.6") or "")]:
        if path.is_file() and subprocess.run([path, "-V"], capture_output=True).returncode == 0:
            return path
    return None


if __name__ == "__main__" and not find():
    if shutil.which("micromamba"):
        run("micromamba", "create", "-y", "-p", INSTALLED, "-c", "conda-forge", "python=3.6")
    else:
        say("no Python 3.6: its tests will skip. Install it with pyenv, or install micromamba")
