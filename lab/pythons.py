"""Find the other Pythons that the tests need. `python -m lab.pythons` installs those missing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from lab.host import run, say

OLDEST_ON_A_NODE = "3.6"
FOR_THE_NEWEST_ANSIBLE = "3.13"


def find(version: str) -> Path | None:
    name = f"python{version}"
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    candidates = [
        _own_prefix(version) / "bin" / name,
        *pyenv.glob(f"versions/{version}*/bin/{name}"),
        Path(shutil.which(name) or ""),
    ]
    for path in candidates:
        if path.is_file() and subprocess.run([path, "-V"], capture_output=True).returncode == 0:
            return path
    return None


def how_to_get(version: str) -> str:
    return f"no Python {version}: install it with pyenv, or install micromamba and run `make setup`"


def _own_prefix(version: str) -> Path:
    return Path(sys.prefix, f"python{version}")


def _install(version: str) -> None:
    if shutil.which("micromamba"):
        place = ("-p", _own_prefix(version), "-c", "conda-forge")
        run("micromamba", "create", "-y", *place, f"python={version}")
    else:
        say(f"{how_to_get(version)}. Until then its tests skip")


if __name__ == "__main__":
    for wanted in (OLDEST_ON_A_NODE, FOR_THE_NEWEST_ANSIBLE):
        if not find(wanted):
            _install(wanted)
