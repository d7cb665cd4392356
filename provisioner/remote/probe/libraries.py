"""The NVML and CUDA libraries that a program would really get."""

import glob
import os
import re
from typing import Dict, List, Optional

from .. import ownership
from ..shell import Reply, must, read

NVML, CUDA = "libnvidia-ml.so.1", "libcuda.so.1"


def version_of(path: str) -> Optional[str]:
    found = re.search(r"\.so\.(\d{3}(?:\.\d+)+)$", path)
    return found.group(1) if found else None


def collect(loaded: str) -> Reply:
    """`loaded` is the version of the module in memory."""
    cache = must(["ldconfig", "-p"])
    resolved = {name: _resolved(name, cache, []) for name in (NVML, CUDA)}
    # The loader also looks in the system's folder, whatever its cache says.
    usual = [os.path.dirname(path) for path in resolved[NVML] if path.startswith("/usr/lib")]
    resolved[CUDA] = _resolved(CUDA, cache, usual)

    # ldconfig links the highest version in a folder, which can hide the right one beside it.
    files = {path for paths in resolved.values() for path in paths}
    for folder in {os.path.dirname(path) for path in files}:
        for stem in ("libnvidia-ml", "libcuda"):
            files.update(filter(version_of, glob.glob(f"{glob.escape(folder)}/{stem}.so.*")))
    versions = {version_of(path) for path in files}
    is_sound = len(versions) == 1 and loaded in ("", *versions) and all(resolved.values())
    return {"resolved": resolved, "owners": {} if is_sound else _owners(sorted(files)[:12])}


def _resolved(name: str, cache: str, last_folders: List[str]) -> List[str]:
    """The real files behind a name, in the loader's order."""
    cached = re.findall(rf"{re.escape(name)} \([^)]*64[^)]*\) => (.+)", cache)
    # Every login gets the variables in this file.
    variable = r"(?m)^\s*(?:export\s+)?LD_LIBRARY_PATH=[\"']?([^\"'\n]*)"
    settings = re.findall(variable, read("/etc/environment") or "")
    setting = settings[-1] if settings else ""
    first = [f"{folder}/{name}" for folder in setting.split(":") if folder.startswith("/")]
    last = [f"{folder}/{name}" for folder in last_folders]
    paths = [os.path.realpath(path) for path in [*first, *cached, *last] if os.path.exists(path)]
    return sorted(set(paths), key=paths.index)


def _owners(files: List[str]) -> Dict[str, str]:
    # A libcuda that was deleted is still known to the package that should bring it back.
    expected = [path.replace("libnvidia-ml.so", "libcuda.so") for path in files]
    return {path: ownership.owner(path) for path in sorted({*files, *expected})}
