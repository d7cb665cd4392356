"""What a GPU job needs beside the module: libraries, device nodes and the toolkit's programs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from provisioner.remote.probe.libraries import version_of

Raw = Mapping[str, Any]


@dataclass(frozen=True)
class Libraries:
    """The files that the loader resolves."""

    nvml: str | None
    cuda: str | None
    owners: Mapping[str, str]  # each file's package, which is asked only if their versions differ


@dataclass(frozen=True)
class DeviceNode:
    mode: int
    user: int
    group: int
    is_folder: bool
    major: int | None


@dataclass(frozen=True)
class Devices:
    nodes: Mapping[str, DeviceNode]  # those that exist
    unlinked: tuple[str, ...]  # those with no link in /dev/char
    uvm_loaded: bool
    uvm_major: int | None
    uvm_loader: str | None  # the file that loads nvidia_uvm at boot
    file_mode: int | None  # that the loaded module gives to its nodes
    setuid_helper: bool  # nvidia-modprobe, through which any process on the host can load it


@dataclass(frozen=True)
class ToolkitFiles:
    lines: Mapping[str, int]  # where config.toml sets each dotted key
    absent: frozenset[str]  # of its own programs, and of those that config.toml names
    plugin_uses_cdi: bool


def libraries(driver: Raw) -> Libraries | None:
    if "cuda_libraries" not in driver:
        return None
    nvml, cuda = (next(iter(driver[key]), None) for key in ("libraries", "cuda_libraries"))
    return Libraries(nvml, cuda, driver["library_owners"])


def installed_version(driver: Raw, loaded: str | None) -> str | None:
    """The version of the NVML that the loader finds, unless that is a stray beside the driver's."""
    paths = [path for path in driver["libraries"] if version_of(path)]
    if not paths:
        return None
    resolved, owners = version_of(paths[0]), driver.get("library_owners", {})
    if resolved == loaded or owners.get(paths[0]):
        return resolved
    others = [path for path in owners if "libnvidia-ml" in path and version_of(path)]
    packaged = [version_of(path) for path in others if owners[path]]
    # No package owns a runfile's libraries. There, the module and libcuda outvote the stray.
    cuda = [version_of(path) for path in driver.get("cuda_libraries", ())[:1]]
    if not packaged and cuda == [loaded] and loaded in map(version_of, others):
        return loaded
    return packaged[0] if packaged else resolved


def devices(raw: Raw | None) -> Devices | None:
    if not raw:
        return None
    nodes = {path: DeviceNode(**node) for path, node in raw["nodes"].items()}
    return Devices(**{**raw, "nodes": nodes, "unlinked": tuple(raw["unlinked"])})


def toolkit_files(raw: Raw | None) -> ToolkitFiles | None:
    if not raw:
        return None
    return ToolkitFiles(raw["lines"], frozenset(raw["absent"]), raw["plugin_uses_cdi"])
