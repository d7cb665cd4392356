"""The NVML and CUDA libraries that a program would really get."""

import glob
import os
import re
import stat
from typing import Dict, List, Optional

from provisioner.packaging.node import package_manager
from provisioner.remote.shell import Reply, must, read

NVML, CUDA = "libnvidia-ml.so.1", "libcuda.so.1"


def version_of(path: str) -> Optional[str]:
    found = re.search(r"\.so\.(\d{3}(?:\.\d+)+)$", path)
    return found.group(1) if found else None


def collect(loaded: str) -> Reply:
    """`loaded` is the version of the module in memory."""
    cache = must(["ldconfig", "-p"])
    login = login_folders()
    nvml = _resolved(NVML, login, cache, [])
    # The loader also looks in the system's folder, whatever its cache says.
    usual = [os.path.dirname(path) for path in nvml if path.startswith("/usr/lib")]
    resolved = {NVML: nvml, CUDA: _resolved(CUDA, login, cache, usual)}

    # ldconfig links the highest version in a folder, which can hide the right one beside it.
    files = {path for paths in resolved.values() for path in paths}
    for folder in {os.path.dirname(path) for path in files}:
        for stem in ("libnvidia-ml", "libcuda"):
            files.update(filter(version_of, glob.glob(f"{glob.escape(folder)}/{stem}.so.*")))
    versions = {version_of(path) for path in files}
    all_agree = len(versions) == 1 and loaded in ("", *versions) and all(resolved.values())
    return {"resolved": resolved, "owners": {} if all_agree else _owners(sorted(files)[:12])}


def _resolved(
    name: str, first_folders: List[str], cache: str, last_folders: List[str]
) -> List[str]:
    """The real files behind a name, in the loader's order."""
    cached = re.findall(rf"{re.escape(name)} \([^)]*64[^)]*\) => (.+)", cache)
    first = [f"{folder}/{name}" for folder in first_folders]
    last = [f"{folder}/{name}" for folder in last_folders]
    paths = [os.path.realpath(path) for path in [*first, *cached, *last] if _is_usable(path)]
    return sorted(set(paths), key=paths.index)  # each once, in the same order


def login_folders() -> List[str]:
    """The LD_LIBRARY_PATH that every login gets. An indented line may be under a condition."""
    folders: List[str] = []
    for path in ["/etc/environment", *sorted(glob.glob("/etc/profile.d/*.sh"))]:
        text = read(path) if os.path.isfile(path) else ""
        for value in re.findall(r"(?m)^(?:export\s+)?LD_LIBRARY_PATH=(\S*)", text or ""):
            # A folder that is spelt with another variable is left out.
            plain = re.sub(r"\$\{LD_LIBRARY_PATH:\+[^/]*\}|[\"';]", ":", value)
            named = [part for part in plain.split(":") if re.fullmatch(r"/[^$]*", part)]
            folders = [*named, *folders] if "LD_LIBRARY_PATH" in value else named
    return folders


def _is_usable(path: str) -> bool:
    """Not an empty file, nor one that root alone may read."""
    if not os.path.isfile(path):
        return False
    status = os.stat(path)
    for_a_group = status.st_gid != 0 and status.st_mode & stat.S_IRGRP
    return bool(status.st_size and (status.st_mode & stat.S_IROTH or for_a_group))


def _owners(files: List[str]) -> Dict[str, str]:
    # A libcuda that was deleted is still known to the package that should bring it back.
    expected = [path.replace("libnvidia-ml.so", "libcuda.so") for path in files]
    return {path: package_manager().owner(path) for path in sorted({*files, *expected})}
